#pragma once

#include <cstddef>
#include <cstdint>
#include <hotforge/cpu/detail/convention.hpp>
#include <hotforge/cpu/detail/kernel_image.hpp>
#include <new>
#include <type_traits>
#include <utility>

// This file wraps a kernel in an entry function that follows convention.hpp, which leaves all the work of passing C++
// arguments to Clang. Only hotforge-embed compiles it. The backend defines the table below when it specializes a
// kernel.
extern "C" const hotforge::cpu::detail::Slot hotforge_slots[];  // NOLINT

namespace hotforge::cpu::detail {

/// Replaces each extent of `view` that is known at compile time. It uses no loop, so that LLVM's first passes can fold
/// the extents.
template <class T, std::size_t... D>
[[gnu::always_inline]] inline void TakeKnownExtents([[maybe_unused]] const std::int64_t* known,
                                                    [[maybe_unused]] View<T, sizeof...(D)>& view,
                                                    std::index_sequence<D...> /*dimensions*/) {
  ((view.extents[D] = known[D] >= 0 ? known[D] : view.extents[D]), ...);
}

/// Returns one argument for the kernel. What the slot has is taken from there, and the rest from the caller.
template <class T>
[[gnu::always_inline]] inline decltype(auto) Take(const Slot& slot, Wire<T> wire) {
  using Plain = std::remove_cvref_t<T>;
  if constexpr (ByValue<T>) {
    return T(slot.data != nullptr ? *static_cast<const T*>(slot.data) : wire);
  } else if constexpr (BySequence<T>) {
    const Sequence& given = *static_cast<const Sequence*>(wire);
    return Sequence{slot.data != nullptr ? slot.data : given.data, slot.count >= 0 ? slot.count : given.size}
        .As<Plain>();
  } else if constexpr (kFormOf<T> == ValueType::Form::kView) {
    Plain view = *static_cast<const Plain*>(wire);
    if (slot.data != nullptr) {
      TakeKnownExtents(static_cast<const std::int64_t*>(slot.data), view,
                       std::make_index_sequence<Plain{}.extents.size()>{});
    }
    return view;
  } else {
    // Let the kernel move from the object only if it takes an rvalue reference, or a value that cannot be copied.
    using Reference = std::conditional_t<!std::is_reference_v<T> && std::is_copy_constructible_v<T>, T&, T &&>;
    return static_cast<Reference>(*static_cast<Plain*>(const_cast<void*>(slot.data != nullptr ? slot.data : wire)));
  }
}

/// Provides the entry functions that call `Kernel`. `Direct` returns the result by value, and `Indirect` constructs it
/// at `result`. They keep no state, so they are as thread-safe as the kernel.
template <auto Kernel, class R, class... Arguments>
struct KernelEntry {
  template <std::size_t... I>
  [[gnu::always_inline]] static R Forward(std::index_sequence<I...> /*positions*/, Wire<Arguments>... wires) {
    return Kernel(Take<Arguments>(hotforge_slots[I], wires)...);
  }

  static R Direct(Wire<Arguments>... wires) { return Forward(std::index_sequence_for<Arguments...>{}, wires...); }

  static void Indirect(void* result, Wire<Arguments>... wires) {
    if constexpr (BySequence<R>) {
      new (result) Sequence(Sequence::Of(Forward(std::index_sequence_for<Arguments...>{}, wires...)));
    } else {
      new (result) R(Forward(std::index_sequence_for<Arguments...>{}, wires...));
    }
  }
};

template <auto Kernel, class R, class... Arguments>
constexpr auto EntryOf(R (* /*kernel*/)(Arguments...)) {
  if constexpr (ByValue<R>) {
    return &KernelEntry<Kernel, R, Arguments...>::Direct;
  } else {
    return &KernelEntry<Kernel, R, Arguments...>::Indirect;
  }
}

/// Tells hotforge-embed about one kernel. `HOTFORGE_KERNEL` puts a constant of this type in a section, where the tool
/// finds it. The tool reads the members by position, so their order must not change.
template <auto Kernel>
struct KernelRecord {
  decltype(Kernel) kernel = Kernel;
  decltype(EntryOf<Kernel>(Kernel)) entry = EntryOf<Kernel>(Kernel);
  const KernelImage* image = &KernelThatNeedsHotforgeEmbed<Kernel>::kImage;
};

}  // namespace hotforge::cpu::detail

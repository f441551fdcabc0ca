#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <hotforge/cpu/detail/convention.hpp>
#include <hotforge/cpu/detail/host_kernel.hpp>
#include <hotforge/cpu/detail/kernel_prototype.hpp>
#include <hotforge/detail/key/key_format.hpp>
#include <new>
#include <type_traits>
#include <utility>

// This file wraps a kernel in an adapter that follows convention.hpp, which leaves all the work of passing C++
// arguments to Clang. Only the drivers compile it. The adapter takes a table of slots ahead of its
// other arguments, and the backend puts a constant in that parameter's place.
namespace hotforge::cpu::detail {

/// Replaces each extent and stride of `view` that is known at compile time. The strides follow the extents in `known`.
/// It uses no loop, so that LLVM's first passes can fold them.
template <class AnyView, std::size_t... D>
[[gnu::always_inline]] inline void TakeKnownShape([[maybe_unused]] const std::int64_t* known,
                                                  [[maybe_unused]] AnyView& view,
                                                  std::index_sequence<D...> /*dimensions*/) {
  ((view.extents[D] = known[D] >= 0 ? known[D] : view.extents[D]), ...);
  if constexpr (hotforge::detail::kIsStridedView<AnyView>) {
    known += sizeof...(D);
    ((view.strides[D] = known[D] != hotforge::detail::kStrideOfAllBits ? known[D] : view.strides[D]), ...);
  }
}

/// Returns one argument for the kernel. Numbers, lengths and shapes that the slot has are taken from there. Every
/// address is the caller's.
template <class T>
[[gnu::always_inline]] inline decltype(auto) Take(const Slot& slot, Wire<T> wire) {
  using Plain = std::remove_cvref_t<T>;
  if constexpr (ByValue<T>) {
    return T(slot.data != nullptr ? *static_cast<const T*>(slot.data) : wire);
  } else if constexpr (BySequence<T>) {
    const Sequence& given = *static_cast<const Sequence*>(wire);
    return Sequence{given.data, slot.count >= 0 ? slot.count : given.size}.As<Plain>();
  } else if constexpr (kFormOf<T> == ValueType::Form::kView ||
                       hotforge::detail::kIsStridedView<hotforge::detail::Unborrowed<T>>) {
    Plain view = *static_cast<const Plain*>(wire);
    if (slot.data != nullptr) {
      TakeKnownShape(static_cast<const std::int64_t*>(slot.data), view,
                     std::make_index_sequence<Plain{}.extents.size()>{});
    }
    return view;
  } else {
    // Let the kernel move from the object only if it takes an rvalue reference, or a value that cannot be copied.
    using Reference = std::conditional_t<!std::is_reference_v<T> && std::is_copy_constructible_v<T>, T&, T &&>;
    return static_cast<Reference>(*const_cast<Plain*>(static_cast<const Plain*>(wire)));
  }
}

/// Returns the code that a pointer to a member function stands for, or null if the function is virtual.
template <class Member>
  requires std::is_member_function_pointer_v<Member>
const void* AddressOfMember(Member member) {
  /// The Itanium ABI marks a virtual function in the lowest bit of the first word, and its Arm form in the second's.
  struct Words {
    const void* code;
    std::uintptr_t adjustment;
  };
  const auto words = std::bit_cast<Words>(member);
  return ((reinterpret_cast<std::uintptr_t>(words.code) | words.adjustment) & 1) == 0 ? words.code : nullptr;
}

/// Calls a function or a member function for `KernelAdapter`.
template <auto Kernel>
  requires KernelFunction<Kernel>
struct NamedKernel {
  [[gnu::always_inline]] static constexpr auto Find(const Slot* /*after_arguments*/) { return Kernel; }

  static const void* Address() {
    if constexpr (std::is_pointer_v<decltype(Kernel)>) {
      return reinterpret_cast<const void*>(Kernel);
    } else {
      return AddressOfMember(Kernel);
    }
  }
};

/// Calls an object such as a lambda for `KernelAdapter`. Its address is in the slot after those of the arguments.
template <class Callable>
struct CallableKernel {
  [[gnu::always_inline]] static Callable& Find(const Slot* after_arguments) {
    return *static_cast<Callable*>(const_cast<void*>(after_arguments->data));
  }

  static const void* Address() { return nullptr; }
};

// The host's compiler must leave the kernel's call in the adapter. The backend then knows which call to follow, and can
// still use the adapter if the kernel cannot be copied.
template <class Callable, class... Arguments>
  requires(!std::is_member_pointer_v<std::remove_cvref_t<Callable>>)
[[gnu::always_inline]] inline decltype(auto) CallKernel(Callable&& callable, Arguments&&... arguments) {
  [[clang::noinline]] return callable(static_cast<Arguments&&>(arguments)...);
}

/// Calls a member function on an object, or on what a pointer points to.
template <class Member, class Object, class... Rest>
  requires std::is_member_function_pointer_v<Member>
[[gnu::always_inline]] inline decltype(auto) CallKernel(Member member, Object&& object, Rest&&... rest) {
  if constexpr (requires { (static_cast<Object&&>(object).*member)(static_cast<Rest&&>(rest)...); }) {
    [[clang::noinline]] return (static_cast<Object&&>(object).*member)(static_cast<Rest&&>(rest)...);
  } else {
    return CallKernel(member, *object, static_cast<Rest&&>(rest)...);
  }
}

template <class Kernel, class Prototype>
struct KernelAdapter;

/// Provides the adapters that call a `NamedKernel` or a `CallableKernel`. `Direct` returns the result by value,
/// and `Indirect` constructs it at `result`. They keep no state, so they are as thread-safe as the kernel.
template <class Kernel, class R, class... Arguments>
struct KernelAdapter<Kernel, R(Arguments...)> {
  template <std::size_t... I>
  [[gnu::always_inline]] static R Forward(std::index_sequence<I...> /*positions*/, const Slot* slots,
                                          Wire<Arguments>... wires) {
    return CallKernel(Kernel::Find(slots + sizeof...(I)), Take<Arguments>(slots[I], wires)...);
  }

  static R Direct(const Slot* slots, Wire<Arguments>... wires) { return Forward(kPositions, slots, wires...); }

  static void Indirect(const Slot* slots, void* result, Wire<Arguments>... wires) {
    if constexpr (BySequence<R>) {
      new (result) Sequence(Sequence::Of(Forward(kPositions, slots, wires...)));
    } else {
      new (result) R(Forward(kPositions, slots, wires...));
    }
  }

  static constexpr auto Choose() {
    if constexpr (ByValue<R>) {
      return &Direct;
    } else {
      return &Indirect;
    }
  }

  static HostKernel Locate() { return {reinterpret_cast<const void*>(Choose()), Kernel::Address()}; }

  static constexpr std::index_sequence_for<Arguments...> kPositions{};
};

template <auto Kernel>
HostKernel KernelThatNeedsHotforgeDriver<Kernel>::Locate() {
  return KernelAdapter<NamedKernel<Kernel>, KernelPrototype<Kernel>>::Locate();
}

extern const char kLibraryOfThisRelease __asm__(HOTFORGE_RELEASE_SYMBOL_PREFIX HOTFORGE_DRIVER);

}  // namespace hotforge::cpu::detail

#pragma once

#include <concepts>
#include <hotforge/cpu/detail/convention.hpp>
#include <hotforge/cpu/detail/fill_slots.hpp>
#include <hotforge/cpu/detail/kernel_image.hpp>
#include <hotforge/cpu/source.hpp>
#include <hotforge/signature.hpp>
#include <type_traits>

#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wundefined-var-template"
#endif

#ifdef HOTFORGE_EMBEDDING
#include <hotforge/cpu/detail/kernel_entry.hpp>
#endif

namespace hotforge::cpu {
namespace detail {

template <auto Kernel>
concept KernelFunction = std::is_function_v<std::remove_pointer_t<decltype(Kernel)>>;

/// Holds if a kernel's parameter of type `Taken` can receive what the program passes as `Passed`. The types must be the
/// same, or be passed in the same way, as `T` and `const T&` are for a class.
template <class Taken, class Passed>
concept TakesAsPassed = std::same_as<Taken, Passed> ||
                        (kFormOf<Taken> == kFormOf<Passed> &&
                         std::same_as<hotforge::detail::Unborrowed<Taken>, hotforge::detail::Unborrowed<Passed>>);

/// Stands for a kernel until `Define` supplies the program's type. `For` then checks at compile time that the two
/// match, and makes the Source. It keeps no state, so any thread may use it.
template <auto Kernel>
  requires KernelFunction<Kernel>
class KernelSourceFor {
 public:
  template <FunctionType F>
  [[nodiscard]] Source For() const {
    return Checked(Kernel, static_cast<F*>(nullptr));
  }

 private:
  template <class KernelResult, class... Taken, class R, class... Params>
  static Source Checked(KernelResult (* /*kernel*/)(Taken...), R (* /*declared*/)(Params...)) {
    static_assert(std::same_as<KernelResult, R>, "hotforge: the kernel's result type differs from the program's");
    static_assert(sizeof...(Taken) == sizeof...(Params),
                  "hotforge: the kernel must take every parameter of the program, keyed ones too");
    if constexpr (sizeof...(Taken) == sizeof...(Params)) {
      static_assert((TakesAsPassed<Taken, hotforge::detail::Passed<Params>> && ...),
                    "hotforge: a parameter's type differs between the kernel and the program");
    }
    return Source(KernelSource{&KernelThatNeedsHotforgeEmbed<Kernel>::kImage, &FillSlots<Params...>});
  }
};

}  // namespace detail

/// Makes an ordinary C++ function a source for `Define`. The file that defines the function must mark it with
/// `HOTFORGE_KERNEL`, and be run through `hotforge-embed`.
template <auto Kernel>
  requires detail::KernelFunction<Kernel>
detail::KernelSourceFor<Kernel> FromKernel() {
  return {};
}

}  // namespace hotforge::cpu

#ifdef __clang__
#pragma clang diagnostic pop
#endif

/// Marks a function with external linkage as a kernel. Write it at namespace scope, after the function's body.
#ifdef HOTFORGE_EMBEDDING
#define HOTFORGE_KERNEL(...) HOTFORGE_KERNEL_NUMBERED(__COUNTER__, __VA_ARGS__)
#define HOTFORGE_KERNEL_NUMBERED(number, ...) HOTFORGE_KERNEL_RECORD(number, __VA_ARGS__)
#define HOTFORGE_KERNEL_RECORD(number, ...)                                                                           \
  [[gnu::used, gnu::section("hotforge_kernels")]] static constexpr ::hotforge::cpu::detail::KernelRecord<__VA_ARGS__> \
      hotforge_kernel_##number {}
#else
#define HOTFORGE_KERNEL(...) \
  static_assert(::hotforge::cpu::detail::KernelFunction<__VA_ARGS__>, "hotforge: HOTFORGE_KERNEL takes a function")
#endif

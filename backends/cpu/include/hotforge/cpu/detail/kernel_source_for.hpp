#pragma once

#include <concepts>
#include <hotforge/cpu/detail/fill_slots.hpp>
#include <hotforge/cpu/detail/host_kernel.hpp>
#include <hotforge/cpu/detail/kernel_prototype.hpp>
#include <hotforge/cpu/source.hpp>
#include <hotforge/detail/base/serves_as.hpp>
#include <hotforge/signature.hpp>
#include <memory>
#include <type_traits>
#include <utility>

#ifdef HOTFORGE_DRIVER
#include <hotforge/cpu/detail/kernel_adapter.hpp>
#endif

// The classes here stand for a kernel until `Define` supplies the program's type. `For` then checks at compile time
// that the two match, and makes the Source. They never change, so any thread may use them.
namespace hotforge::cpu::detail {

using hotforge::detail::Passed;

template <class... Params>
Source SourceOf(HostKernel (*locate)(), std::shared_ptr<const void> callable) {
#ifdef HOTFORGE_DRIVER
  return Source(KernelSource{locate, &FillSlots<Params...>, std::move(callable), &kLibraryOfThisRelease});
#else
  return Source(KernelSource{locate, &FillSlots<Params...>, std::move(callable), nullptr});
#endif
}

#ifndef HOTFORGE_DRIVER
// These errors come only when code is generated. clang-tidy and clangd read a driver's files without its macro, and
// would reject a `static_assert`.
[[gnu::error("hotforge: a file that uses FromLambda must be built by hotforge-c++")]] void RefuseLambda();
[[gnu::error("hotforge: a file that converts a member function's object must be built by hotforge-c++")]] void
RefuseConversion();
#endif

/// Stands for a lambda or another object that can be called.
template <class Callable>
class CallableSourceFor {
 public:
  explicit CallableSourceFor(std::shared_ptr<Callable> callable) : callable_(std::move(callable)) {}

  template <FunctionType F>
  [[nodiscard]] Source For() const {
    return Checked(static_cast<F*>(nullptr));
  }

 private:
  template <class R, class... Params>
  Source Checked(R (* /*declared*/)(Params...)) const {
    static_assert(std::invocable<Callable&, Passed<Params>...>,
                  "hotforge: the lambda must take every parameter of the program, keyed ones too");
    static_assert(hotforge::detail::ServesAs<std::invoke_result_t<Callable&, Passed<Params>...>, R>,
                  "hotforge: the lambda's result type differs from the program's");
#ifdef HOTFORGE_DRIVER
    return SourceOf<Params...>(&KernelAdapter<CallableKernel<Callable>, R(Passed<Params>...)>::Locate, callable_);
#else
    RefuseLambda();
    return SourceOf<Params...>(nullptr, callable_);
#endif
  }

  std::shared_ptr<Callable> callable_;
};

/// Stands for a function or a member function.
template <auto Kernel>
  requires KernelFunction<Kernel>
class KernelSourceFor {
 public:
  template <FunctionType F>
  [[nodiscard]] Source For() const {
    return Checked(static_cast<KernelPrototype<Kernel>*>(nullptr), static_cast<F*>(nullptr));
  }

 private:
  template <class KernelResult, class... Taken, class R, class... Params>
  static Source Checked(KernelResult (* /*kernel*/)(Taken...), R (* /*declared*/)(Params...)) {
    static_assert(std::same_as<KernelResult, R>, "hotforge: the kernel's result type differs from the program's");
    static_assert(sizeof...(Taken) == sizeof...(Params),
                  "hotforge: the kernel must take every parameter of the program, keyed ones too");
    if constexpr (sizeof...(Taken) == sizeof...(Params)) {
      // A member function can also be called on a pointer, or on an object of a derived class.
      if constexpr (std::is_member_pointer_v<decltype(Kernel)> && std::invocable<decltype(Kernel), Passed<Params>...> &&
                    !(TakesAsPassed<Taken, Passed<Params>> && ...)) {
#ifdef HOTFORGE_DRIVER
        return SourceOf<Params...>(&KernelAdapter<NamedKernel<Kernel>, R(Passed<Params>...)>::Locate, nullptr);
#else
        RefuseConversion();
#endif
      } else {
        static_assert((TakesAsPassed<Taken, Passed<Params>> && ...),
                      "hotforge: a parameter's type differs between the kernel and the program");
      }
    }
    return SourceOf<Params...>(&KernelThatNeedsHotforgeDriver<Kernel>::Locate, nullptr);
  }
};

}  // namespace hotforge::cpu::detail

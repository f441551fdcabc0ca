#pragma once

#include <concepts>
#include <hotforge/cpu/detail/kernel_source_for.hpp>
#include <memory>
#include <type_traits>
#include <utility>

namespace hotforge::cpu {

/// Makes a function a source for `Define`. A member function takes its object as the program's first parameter.
///
/// Any function will do if hotforge-c++ builds this file, and a driver builds the one that defines the function.
/// If another compiler builds this file, that one must also mark the function with `HOTFORGE_KERNEL`.
template <auto Kernel>
  requires detail::KernelFunction<Kernel>
detail::KernelSourceFor<Kernel> FromKernel() {
  return {};
}

/// Makes a lambda, or another object that can be called, a source for `Define`. The program keeps the object, and all
/// of its calls share it. Its captures are read at each call, and are no part of the key. hotforge-c++ must build this
/// file.
template <std::move_constructible Callable>
  requires std::is_class_v<Callable>
detail::CallableSourceFor<Callable> FromLambda(Callable callable) {
  return detail::CallableSourceFor<Callable>(std::make_shared<Callable>(std::move(callable)));
}

}  // namespace hotforge::cpu

/// Exports a function with external linkage as a kernel, to files that the drivers do not build. Write it at namespace
/// scope, after the function's body.
#define HOTFORGE_KERNEL(...) HOTFORGE_KERNEL_NUMBERED(__COUNTER__, __VA_ARGS__)
#define HOTFORGE_KERNEL_NUMBERED(number, ...) HOTFORGE_KERNEL_RECORD(number, __VA_ARGS__)

#ifdef HOTFORGE_DRIVER
#define HOTFORGE_KERNEL_RECORD(number, ...)                                      \
  [[gnu::used]] static constexpr auto hotforge_kernel_##number {                 \
    &::hotforge::cpu::detail::KernelThatNeedsHotforgeDriver<__VA_ARGS__>::Locate \
  }
#else
#define HOTFORGE_KERNEL_RECORD(number, ...) \
  static_assert(::hotforge::cpu::detail::KernelFunction<__VA_ARGS__>, "hotforge: HOTFORGE_KERNEL takes a function")
#endif

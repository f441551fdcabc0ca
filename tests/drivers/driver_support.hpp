#pragma once

#include <hotforge/cpu/kernel.hpp>
#include <utility>

#include "cpu_support.hpp"

namespace test {

template <hotforge::FunctionType F, auto Kernel>
auto Compiled(cpu::Options options = {}) {
  return Define<F>(cpu::FromKernel<Kernel>(), std::move(options));
}

/// Runs a function of one number, with that as a constant. Its code is unloaded before this returns.
template <auto Kernel, class T>
auto RunWith(T constant) {
  return Compiled<decltype(Kernel(constant))(Const<T>), Kernel>()(constant).value();
}

}  // namespace test

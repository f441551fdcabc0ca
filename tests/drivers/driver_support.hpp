#pragma once

#include <cstdlib>
#include <hotforge/cpu/kernel.hpp>
#include <string>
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

/// Returns how many random programs a test should try.
inline unsigned SeedCount(unsigned usual) {
  const char* wanted = std::getenv("HOTFORGE_TEST_SEEDS");
  return wanted != nullptr ? static_cast<unsigned>(std::stoul(wanted)) : usual;
}

}  // namespace test

// Prints the milliseconds that a process's first call of a kernel takes. The script `toolchain` links it with a small
// program and with a large one.
#include <chrono>
#include <cstdio>
#include <hotforge/cpu/backend.hpp>
#include <hotforge/cpu/kernel.hpp>
#include <hotforge/hotforge.hpp>

extern "C" long Kernel(long x, long n);

int main() {
  hotforge::Cache cache(hotforge::cpu::Backend::Create().value());
  const auto start = std::chrono::steady_clock::now();
  const auto kernel = cache.Define<long(long, hotforge::Const<long>)>("kernel", hotforge::cpu::FromKernel<Kernel>());
  if (kernel(45, 7).value() != 3) return 1;
  std::printf("%f\n", std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
}

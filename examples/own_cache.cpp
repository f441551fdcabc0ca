#include <cstdio>
#include <hotforge/cpu/backend.hpp>
#include <hotforge/cpu/kernel.hpp>
#include <hotforge/hotforge.hpp>

long Power(long x, int n) {
  long y = 1;
  for (int i = 0; i < n; ++i) y *= x;
  return y;
}

int main() {
  hotforge::Cache cache(hotforge::cpu::Backend::Create().value());
  auto power = cache.Define<long(long, hotforge::Const<int>)>("power", hotforge::cpu::FromKernel<Power>());

  std::printf("%ld\n", power(2, 10).value());  // Compiles Power for n = 10.
  std::printf("%ld\n", power(3, 10).value());  // Runs the same code.
}

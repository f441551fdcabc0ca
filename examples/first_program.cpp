#include <cstdio>
#include <hotforge/cpu/jit.hpp>

long Power(long x, int n) {
  long y = 1;
  for (int i = 0; i < n; ++i) y *= x;
  return y;
}

static hotforge::cpu::Jit<long(long, hotforge::Const<int>), Power> power;

int main() {
  long sum = 0;
  // The first calls run Power itself. Once they have taken as long as a compile does, code for n = 10 takes over.
  for (long i = 0; i < 50'000'000; ++i) sum += power(i % 7, 10);
  std::printf("%ld\n", sum);
}

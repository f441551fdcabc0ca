#include <cstdio>
#include <hotforge/cpu/jit.hpp>

long CountMultiples(int last, int divisor) {
  long count = 0;
  for (int i = 1; i <= last; ++i) count += i % divisor == 0 ? 1 : 0;
  return count;
}

static hotforge::cpu::Jit<long(int, hotforge::Const<int>), CountMultiples> count_multiples;

int main() {
  long sum = 0;
  // The first calls run CountMultiples. Once they have taken as long as a compile, code for the divisor 7 takes over.
  for (int last = 0; last < 40'000; ++last) sum += count_multiples(last, 7);
  std::printf("%ld; %lu calls ran compiled code\n", sum, hotforge::cpu::GetJitCache()->Stats().hits);
}

// Someone else's program, in a project whose own compiler is not a driver.
#include <cstdio>
#include <hotforge/cpu/jit.hpp>

extern "C" long Wrap(long x, long modulus, int* folded);

int main() {
  absl::Status status = hotforge::cpu::SetJitOptions({.cache = {.max_entries = 1000}, .backend = {.contract = true}});
  const hotforge::cpu::Jit<long(long, hotforge::Const<long>, int*), Wrap> wrap;
  int folded = 0;
  while (status.ok() && folded == 0 && hotforge::cpu::GetJitCache()->Stats().failures == 0) wrap(45, 7, &folded);
  hotforge::Stats stats = hotforge::cpu::GetJitCache()->Stats();
  std::printf("%ld, folded %d, compiled %lu\n", wrap(45, 7, &folded), folded, stats.compiles);
}

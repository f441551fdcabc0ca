// A Jit does in one line what step3.cpp does with a cache of its own.
#include <hotforge/cpu/jit.hpp>

#include "formula.hpp"
#include "timed.hpp"

static hotforge::cpu::Jit<double(hotforge::Stable<Node>, const Rows&), Total> total;

int main() {
  const Rows rows = MakeRows(1'000'000);
  const Node formula = Revenue(2);
  for (int i = 0; i < 50; ++i) total(formula, rows);
  hotforge::cpu::GetJitCache()->Drain();
  Timed("later", [&] { return total(formula, rows); });
  std::printf("compiles: %lu\n", hotforge::cpu::GetJitCache()->Stats().compiles);
}

// The interpreter is compiled for each form of formula.
#include <hotforge/cpu/backend.hpp>
#include <hotforge/cpu/kernel.hpp>
#include <hotforge/hotforge.hpp>

#include "formula.hpp"
#include "timed.hpp"

int main() {
  hotforge::Cache cache(hotforge::cpu::Backend::Create().value());
  const auto total =
      cache.Define<double(hotforge::Stable<Node>, const Rows&)>("total", hotforge::cpu::FromKernel<Total>());

  const Rows rows = MakeRows(1'000'000);
  Node formula = Revenue(2);
  Timed("first call", [&] { return total(formula, rows).value(); });
  Timed("another fee", [&] { return total(Revenue(3), rows).value(); });
  formula.op = Op::kSubtract;
  Timed("after an edit", [&] { return total(formula, rows).value(); });
  std::printf("compiles: %lu, exits: %lu\n", cache.Stats().compiles, cache.Stats().exits);
}

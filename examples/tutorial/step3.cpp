// Only a formula that runs for long is compiled, and no call waits for that.
#include <hotforge/cpu/backend.hpp>
#include <hotforge/cpu/kernel.hpp>
#include <hotforge/hotforge.hpp>

#include "formula.hpp"
#include "timed.hpp"

int main() {
  hotforge::Cache cache(hotforge::cpu::Backend::Create().value(), hotforge::Async{hotforge::BreakEven{}});
  const auto total =
      cache.Define<double(hotforge::Stable<Node>, const Rows&)>("total", hotforge::cpu::FromKernel<Total>(), Total);

  const Node formula = Revenue(2);
  total(formula, MakeRows(10)).IgnoreError();
  std::printf("compiles after ten rows: %lu\n", cache.Stats().compiles);

  const Rows rows = MakeRows(1'000'000);
  Timed("a million rows", [&] { return total(formula, rows).value(); });
  for (int i = 0; i < 50; ++i) total(formula, rows).IgnoreError();
  cache.Drain();
  Timed("later", [&] { return total(formula, rows).value(); });
  std::printf("compiles after many rows: %lu\n", cache.Stats().compiles);
}

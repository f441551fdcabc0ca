// Only a formula that runs for long is compiled, and no call waits for that.
#include <hotforge/cpu/backend.hpp>
#include <hotforge/cpu/kernel.hpp>
#include <hotforge/hotforge.hpp>

#include "formula_constants.hpp"
#include "timed.hpp"

int main() {
  hotforge::Cache cache(hotforge::cpu::Backend::Create().value(), hotforge::Async{hotforge::BreakEven{}});
  const auto total =
      cache.Define<double(hotforge::Const<Node>, const Rows&)>("total", hotforge::cpu::FromKernel<Total>(), Total);

  const Rows few = MakeRows(10);
  for (int fee = 100; fee < 200; ++fee) total(Revenue(fee), few).IgnoreError();
  std::printf("compiles after 100 short formulas: %lu\n", cache.Stats().compiles);

  const Rows rows = MakeRows(1'000'000);
  Timed("first call", [&] { return total(Revenue(2), rows).value(); });
  for (int i = 0; i < 50; ++i) total(Revenue(2), rows).IgnoreError();
  cache.Drain();
  Timed("later", [&] { return total(Revenue(2), rows).value(); });
  std::printf("compiles after one long formula: %lu\n", cache.Stats().compiles);
}

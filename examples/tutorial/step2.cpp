// The interpreter is compiled for each formula.
#include <hotforge/cpu/backend.hpp>
#include <hotforge/cpu/kernel.hpp>
#include <hotforge/hotforge.hpp>

#include "formula_constants.hpp"
#include "timed.hpp"

int main() {
  hotforge::Cache cache(hotforge::cpu::Backend::Create().value());
  const auto total =
      cache.Define<double(hotforge::Const<Node>, const Rows&)>("total", hotforge::cpu::FromKernel<Total>());

  const Rows rows = MakeRows(1'000'000);
  Timed("first call", [&] { return total(Revenue(2), rows).value(); });
  Timed("an equal formula", [&] { return total(Revenue(2), rows).value(); });
  Timed("another fee", [&] { return total(Revenue(3), rows).value(); });
  std::printf("compiles: %lu\n", cache.Stats().compiles);
}

// The code is kept in a directory, for later runs.
#include <hotforge/cpu/backend.hpp>
#include <hotforge/cpu/kernel.hpp>
#include <hotforge/hotforge.hpp>
#include <hotforge/store/directory.hpp>

#include "formula.hpp"
#include "timed.hpp"

int main() {
  hotforge::Options options;
  options.store = std::make_shared<hotforge::DirectoryStore>("code");
  hotforge::Cache cache(hotforge::cpu::Backend::Create().value(), hotforge::Async{hotforge::BreakEven{}}, options);
  const auto total =
      cache.Define<double(hotforge::Stable<Node>, const Rows&)>("total", hotforge::cpu::FromKernel<Total>(), Total);

  const Rows rows = MakeRows(1'000'000);
  const Node formula = Revenue(2);
  if (!total.Get(formula, rows).ok()) return 1;
  Timed("first call", [&] { return total(formula, rows).value(); });
  std::printf("compiled %lu, loaded %lu\n", cache.Stats().compiles, cache.Stats().store_hits);
}

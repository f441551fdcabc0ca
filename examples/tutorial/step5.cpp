// The formula's listed members are constants. An observer says why each build was needed, and the counts are printed.
#include <hotforge/cpu/backend.hpp>
#include <hotforge/cpu/kernel.hpp>
#include <hotforge/export/table.hpp>
#include <hotforge/hotforge.hpp>
#include <hotforge/store/directory.hpp>
#include <iostream>

#include "formula_constants.hpp"

struct BuildLog : hotforge::Observer {
  void OnBuild(const hotforge::BuildEvent& event) override {
    std::cout << (event.from_store ? "loaded " : "compiled ") << event.spec << '\n';
    if (!event.why.empty()) std::cout << "  because " << event.why << '\n';
  }
};

int main() {
  hotforge::Options options;
  options.store = std::make_shared<hotforge::DirectoryStore>("code");
  options.observer = std::make_shared<BuildLog>();
  hotforge::Cache cache(hotforge::cpu::Backend::Create().value(), hotforge::Async{hotforge::BreakEven{}}, options);
  const auto total =
      cache.Define<double(hotforge::Const<Node>, const Rows&)>("total", hotforge::cpu::FromKernel<Total>(), Total);

  const Rows rows = MakeRows(1'000'000);
  for (const double fee : {2, 3}) {
    const auto code = total.Get(Revenue(fee), rows);
    if (!code.ok()) std::cout << code.status() << '\n';
    std::printf("total: %.2f\n", total(Revenue(fee), rows).value());
  }
  std::cout << hotforge::FormatTable(cache.StatsByProgram());
}

// Runs four queries through a small engine as it is, and through the code that Hotforge makes of that engine.
#include <chrono>
#include <cstdio>
#include <hotforge/cpu/backend.hpp>
#include <hotforge/cpu/kernel.hpp>
#include <hotforge/hotforge.hpp>

#include "query.hpp"

namespace {

double Milliseconds(const std::invocable auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

int main() {
  using namespace engine;
  hotforge::Cache cache(hotforge::cpu::Backend::Create().value());
  const auto execute = cache.Define<std::vector<double>(hotforge::Const<Query>, const Table&)>(
      "execute", hotforge::cpu::FromKernel<Execute>());

  const Table table = GenerateLineItems(1'000'000);
  const auto last_date = std::make_shared<Parameter>(Value::Integer(0));
  const auto first_date = std::make_shared<Parameter>(Value::Integer(0));
  std::printf("%zu rows     interpreted    compiled    gain    time to compile\n", table.rows);
  for (const auto& [name, planned] : {std::pair{"Q1", PricingSummary(last_date)},
                                      {"Q6", RevenueChange(first_date)},
                                      {"Q14", PromotionEffect(first_date)},
                                      {"Q19", DiscountedRevenue()}}) {
    const Query& query = planned;
    const double compiling = Milliseconds([&] { execute.Get(query, table).value(); });
    last_date->Bind(Value::Integer(2430));
    first_date->Bind(Value::Integer(731));
    const auto compiled = execute.Bind(query);
    std::vector<double> wanted;
    std::vector<double> got;
    const double slow = Milliseconds([&] { wanted = Execute(query, table); });
    const double quick = Milliseconds([&] { got = compiled(table).value(); });
    if (got != wanted) return std::printf("%s gave other sums\n", name), 1;
    std::printf("%-16s %8.1f ms %8.1f ms %7.1f %15.0f ms\n", name, slow, quick, slow / quick, compiling);
  }
  return cache.Stats().compiles == 4 ? 0 : 1;
}

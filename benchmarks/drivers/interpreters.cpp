// Interpreters with their programs as constants, against the same interpreters as they are, and against C++ that does
// what each program does. Clang builds all of them with -O3 -march=native.
#include <benchmark/benchmark.h>

#include <hotforge/cpu/backend.hpp>
#include <hotforge/cpu/kernel.hpp>
#include <hotforge/hotforge.hpp>
#include <random>

#include "by_hand.hpp"
#include "kernels.hpp"
#include "machines.hpp"
#include "query.hpp"
#include "ratios.hpp"

namespace bench {
namespace {

using hotforge::Const;
using hotforge::cpu::FromKernel;
using Cache = hotforge::Cache<hotforge::cpu::Backend>;

std::vector<Ratio> ratios;

void Register(const std::string& name, std::invocable auto run) {
  benchmark::RegisterBenchmark(name.c_str(), [run](benchmark::State& state) {
    for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(run());
  });
}

void Compare(const std::string& name, const auto& compiled, const auto& generic, const std::string& target) {
  if (compiled() != generic()) hotforge::detail::Abort(name + " gave another result");
  Register(name, compiled);
  Register(name + " generic", generic);
  ratios.push_back({name + ": generic / specialized", name + " generic", name, target});
}

void Compare(const std::string& name, const auto& compiled, const auto& generic, const auto& by_hand,
             const std::string& target) {
  if (compiled() != by_hand()) hotforge::detail::Abort(name + " gave another result than the code written by hand");
  Register(name + " by hand", by_hand);
  ratios.push_back({name + ": specialized / by hand", name, name + " by hand", target});
  Compare(name, compiled, generic, "");
}

void AddQueries(Cache& cache) {
  using namespace engine;
  // With fewer rows, the processor would learn the outcome of each branch.
  static const Table kTable = GenerateLineItems(1'000'000);
  static std::uint64_t passed = 0;
  static volatile std::int64_t last = 2430;
  static volatile std::int64_t first = 731;
  const auto execute = cache.Define<std::vector<double>(Const<Query>, const Table&)>("execute", FromKernel<Execute>());
  // `Stable` calls none of the engine's hooks.
  const auto unlisted =
      cache.Define<std::vector<double>(hotforge::Stable<Query>, const Table&)>("unlisted", FromKernel<Execute>());
  const auto add = [&](const std::string& name, const Query& query, const auto& by_hand) {
    Compare(
        name, [=] { return execute(query, kTable).value(); }, [=] { return Execute(query, kTable); }, by_hand,
        "at most 1.10");
    // Its `Get` has the query's own form built, where a call would first try the code of another query.
    unlisted.Get(query, kTable).value();
    const auto stable = [=] { return unlisted(query, kTable).value(); };
    if (stable() != by_hand()) hotforge::detail::Abort(name + " gave another result with Stable");
    Register(name + " Stable", stable);
    ratios.push_back({name + ": Stable / Const", name + " Stable", name, "at most 1.50"});
  };
  add("Q1", PricingSummary(std::make_shared<Parameter>(Value::Integer(last))),
      [] { return by_hand::PricingSummary(kTable, last, passed); });
  add("Q6", RevenueChange(std::make_shared<Parameter>(Value::Integer(first))),
      [] { return by_hand::RevenueChange(kTable, first, passed); });
  add("Q19", DiscountedRevenue(), [] { return by_hand::DiscountedRevenue(kTable, passed); });
}

template <auto Run>
void AddMachine(Cache& cache, const std::string& name, const machines::Code& code) {
  const auto run = cache.Define<std::int64_t(Const<machines::Code>, std::int64_t)>(name, FromKernel<Run>());
  Compare(
      name, [=] { return run(code, 3000).value(); }, [=] { return Run(code, 3000); },
      [] { return by_hand::CollatzSteps(3000); }, "at most 1.20");
}

void AddMatcher(Cache& cache) {
  static std::vector<std::string> lines(2000);
  std::mt19937 random(1);
  for (std::string& line : lines)
    std::generate_n(std::back_inserter(line), 60, [&] { return "abcdefghijklmno 0123:="[random() % 22]; });
  static constexpr std::string_view kPattern = "a[a-z]+=[0-9]+.*: *b";
  const auto count = cache.Define<std::size_t(Const<std::string_view>, const std::vector<std::string>&)>(
      "count", FromKernel<machines::CountMatches>());
  Compare(
      "matcher", [=] { return count(kPattern, lines).value(); }, [] { return machines::CountMatches(kPattern, lines); },
      "at least 3");
}

void AddTrees(Cache& cache) {
  static const std::vector<std::uint64_t> kRows(100 * machines::kCellsInARow, 3);
  // The library repeats a benchmark until this thread has used enough time, which a child's compile would not do.
  static Cache cold(hotforge::cpu::Backend::Create({.isolate = false}).value());
  using Sum = std::uint64_t(Const<machines::Formula>, const std::uint64_t*, std::size_t);
  const auto sum = cache.Define<Sum>("sum", FromKernel<machines::SumOver>());
  for (const int nodes : {151, 1501}) {
    const std::shared_ptr<const machines::Formula> formula = machines::RandomFormula(nodes);
    const std::string name = std::to_string(nodes) + " nodes";
    Compare(
        name, [=] { return sum(*formula, kRows.data(), 100).value(); },
        [=] { return SumOver(*formula, kRows.data(), 100); }, "");
    Register("compile " + name,
             [=] { return cold.Define<Sum>("sum", FromKernel<machines::SumOver>())(*formula, nullptr, 0).value(); });
  }
  Register("compile convolution", [] {
    return cold
        .Define<void(const float*, float*, std::size_t, Const<std::span<const float>>)>(
            "convolve", FromKernel<Convolve>())(nullptr, nullptr, 0, kTaps)
        .ok();
  });
  ratios.push_back(
      {"compile: 151 nodes / the 7-tap convolution", "compile 151 nodes", "compile convolution", "at most 4"});
  ratios.push_back({"compile: 1501 nodes / 151 nodes", "compile 1501 nodes", "compile 151 nodes", "at most 12"});

  constexpr int kNodes = 151;
  const std::shared_ptr<const machines::Formula> formula = machines::RandomFormula(kNodes);
  Register("hit", [=] { return sum(*formula, nullptr, 0).value(); });
  Register("bare calls", [] {
    std::int64_t (*volatile function)(std::int64_t) = by_hand::CollatzSteps;
    for (int node = 0; node < kNodes; ++node) function(0);
    return 0;
  });
  ratios.push_back({"a hit on 151 nodes / as many bare indirect calls", "hit", "bare calls", "at most 4"});
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  Cache cache(hotforge::cpu::Backend::Create().value());
  AddQueries(cache);
  AddMachine<machines::RunOnStack>(cache, "stack machine", machines::CollatzOnStack());
  AddMachine<machines::RunInRegisters>(cache, "register machine", machines::CollatzInRegisters());
  AddMatcher(cache);
  AddTrees(cache);
  return RunAndCompare(argc, argv, ratios);
}

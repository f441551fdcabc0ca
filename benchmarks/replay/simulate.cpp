#include "simulate.hpp"

#include <algorithm>
#include <hotforge/hotforge.hpp>
#include <hotforge/testing/manual_clock.hpp>
#include <unordered_map>

namespace bench {
namespace {

using hotforge::Duration;

Duration CompiledCallTime(const Costs& costs, std::uint32_t signature) {
  return std::chrono::round<Duration>(costs.fallback(signature) / costs.speedup);
}

/// A backend that compiles and runs nothing, and only advances the manual clock by what each step would cost. A
/// simulation calls it from one thread.
struct SimulatedBackend {
  struct Source {
    hotforge::testing::ManualClock* clock;
    const Costs* costs;
  };
  struct Executable {
    void operator()(std::uint32_t signature) const {
      source.clock->Advance(CompiledCallTime(*source.costs, signature));
    }
    Source source;
  };
  static absl::StatusOr<Executable> Compile(const Source& source, const hotforge::Specialization& /*spec*/) {
    source.clock->Advance(source.costs->compile);
    return Executable{source};
  }
};

template <hotforge::Policy P>
double TotalTime(P policy, std::span<const std::uint32_t> calls, const Costs& costs) {
  const auto clock = std::make_shared<hotforge::testing::ManualClock>();
  // The cache has no limits, since the best in hindsight, which it is compared with, evicts nothing.
  hotforge::Cache cache(
      SimulatedBackend(), policy,
      {.max_bytes = SIZE_MAX, .max_entries = SIZE_MAX, .warn = nullptr, .slow_compile = {}, .clock = clock});
  const auto program = cache.template Define<void(hotforge::Const<std::uint32_t>)>(
      "replayed", {clock.get(), &costs}, [&](std::uint32_t signature) { clock->Advance(costs.fallback(signature)); });
  for (const std::uint32_t signature : calls) program(signature).IgnoreError();
  return static_cast<double>(clock->Now().count());
}

}  // namespace

std::array<double, kPolicyNames.size()> Simulate(std::span<const std::uint32_t> calls, const Costs& costs) {
  std::unordered_map<std::uint32_t, std::int64_t> counts;
  for (const std::uint32_t signature : calls) ++counts[signature];
  double best = 0;
  for (const auto& [signature, count] : counts) {
    best += static_cast<double>(
        std::min(count * costs.fallback(signature), costs.compile + count * CompiledCallTime(costs, signature))
            .count());
  }
  return {TotalTime(hotforge::Strict{}, calls, costs) / best, TotalTime(hotforge::Lazy{}, calls, costs) / best,
          TotalTime(hotforge::Megamorphic{hotforge::Lazy{}}, calls, costs) / best,
          TotalTime(hotforge::BreakEven{}, calls, costs) / best};
}

}  // namespace bench

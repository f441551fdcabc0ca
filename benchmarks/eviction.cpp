// Recompile time of the real cache, on a simulated clock, against an exact LRU with the same room.
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <hotforge/hotforge.hpp>
#include <hotforge/testing/fake_backend.hpp>
#include <hotforge/testing/manual_clock.hpp>
#include <list>
#include <numeric>
#include <random>
#include <set>
#include <unordered_map>
#include <vector>

namespace {

using hotforge::testing::FakeBackend;

constexpr std::size_t kKeys = 5000;
constexpr std::size_t kCalls = 500'000;

struct Workload {
  std::vector<hotforge::Duration> costs;  // By key.
  std::vector<std::size_t> sizes;
  std::vector<std::size_t> calls;
  std::size_t room = 0;

  std::size_t NewKey(std::mt19937_64& random) {
    costs.emplace_back(std::llround(30e6 * std::lognormal_distribution(0.0, 1.5)(random)));
    sizes.push_back(static_cast<std::size_t>(16384 * std::lognormal_distribution(0.0, 1.0)(random)));
    return sizes.size() - 1;
  }
};

enum class Pattern : std::uint8_t { kPlain, kScans, kShifting, kTurnover };

/// Zipf 0.9 over 5,000 keys, with room for a tenth of their bytes.
Workload Generate(Pattern pattern, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  Workload workload;
  std::vector<std::size_t> by_rank;
  std::vector<double> weights;
  for (std::size_t rank = 1; rank <= kKeys; ++rank) {
    by_rank.push_back(workload.NewKey(random));
    weights.push_back(std::pow(rank, -0.9));
  }
  workload.room = std::accumulate(workload.sizes.begin(), workload.sizes.end(), std::size_t{0}) / 10;
  std::discrete_distribution<std::size_t> zipf(weights.begin(), weights.end());
  for (std::size_t call = 0; call < kCalls; ++call) {
    const bool new_phase = call % (kCalls / 10) == 0;
    if (new_phase && pattern >= Pattern::kShifting) std::shuffle(by_rank.begin(), by_rank.end(), random);
    for (int i = 0; new_phase && pattern == Pattern::kScans && i < 2000; ++i)
      workload.calls.push_back(workload.NewKey(random));
    // Turnover is LRU's best case: each phase cycles through 300 other keys, which all fit.
    workload.calls.push_back(by_rank[pattern == Pattern::kTurnover ? call % 300 : zipf(random)]);
  }
  return workload;
}

/// No policy can spare a key its first compile, so that is left out on both sides.
hotforge::Duration FirstCompiles(const Workload& workload) {
  hotforge::Duration time{};
  for (const std::size_t key : std::set(workload.calls.begin(), workload.calls.end())) time += workload.costs[key];
  return time;
}

hotforge::Duration CompileTimeOfLru(const Workload& workload) {
  std::list<std::size_t> recent;
  std::unordered_map<std::size_t, std::list<std::size_t>::iterator> places;
  std::size_t bytes = 0;
  hotforge::Duration time{};
  for (const std::size_t key : workload.calls) {
    if (const auto place = places.find(key); place != places.end()) {
      recent.splice(recent.begin(), recent, place->second);
      continue;
    }
    time += workload.costs[key];
    places[key] = recent.insert(recent.begin(), key);
    for (bytes += workload.sizes[key]; bytes > workload.room; recent.pop_back()) {
      bytes -= workload.sizes[recent.back()];
      places.erase(recent.back());
    }
  }
  return time;
}

hotforge::Duration CompileTimeOfCache(const Workload& workload) {
  const auto clock = std::make_shared<hotforge::testing::ManualClock>();
  hotforge::Cache cache(FakeBackend{}, hotforge::Strict{},
                        {.max_bytes = workload.room, .slow_compile = {}, .clock = clock});
  const auto key_of = [](const hotforge::Specialization& spec) { return spec.Constant<std::size_t>(0); };
  const auto program = cache.Define<std::int64_t(hotforge::Const<std::size_t>)>(
      "simulated", {.compile =
                        [&](const hotforge::Specialization& spec) {
                          clock->Advance(workload.costs[key_of(spec)]);
                          return 0;
                        },
                    .size = [&](const hotforge::Specialization& spec) { return workload.sizes[key_of(spec)]; }});
  for (const std::size_t key : workload.calls) program(key).IgnoreError();
  return cache.Stats().compile_time;
}

}  // namespace

int main() {
  std::printf("Time against LRU's, mean of 3 seeds\n%-22s %10s %13s\n", "", "recompiles", "all compiles");
  for (const auto& [pattern, name] : {std::pair{Pattern::kPlain, "plain"},
                                      {Pattern::kScans, "with scans"},
                                      {Pattern::kShifting, "shifting popularity"},
                                      {Pattern::kTurnover, "whole turnover"}}) {
    double recompiles = 0;
    double all = 0;
    for (const std::uint64_t seed : {1U, 2U, 3U}) {
      const Workload workload = Generate(pattern, seed);
      const std::chrono::duration<double> first = FirstCompiles(workload);
      const std::chrono::duration<double> ours = CompileTimeOfCache(workload);
      const std::chrono::duration<double> lru = CompileTimeOfLru(workload);
      recompiles += (ours - first) / (lru - first) / 3;
      all += ours / lru / 3;
    }
    std::printf("%-22s %10.2f %13.2f\n", name, recompiles, all);
  }
}

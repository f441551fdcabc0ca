// BreakEven on traces that are made to defeat it. A compile takes the 30 ms that it expects, and compiled code no time.
#include <algorithm>
#include <cstdio>
#include <random>
#include <vector>

#include "replay/simulate.hpp"

namespace {

using hotforge::Duration;
using Calls = std::vector<std::uint32_t>;
using namespace std::chrono_literals;

constexpr Duration kCompile = 30ms;

double Ratio(const Calls& calls, std::function<Duration(std::uint32_t)> fallback) {
  return bench::Simulate(calls, {kCompile, std::move(fallback), 1e9}).back();
}

double Ratio(const Calls& calls, Duration fallback) {
  return Ratio(calls, [fallback](std::uint32_t) { return fallback; });
}

Calls InTurn(std::uint32_t signatures, std::int64_t rounds) {
  Calls calls(signatures * static_cast<std::size_t>(rounds));
  for (std::size_t i = 0; i < calls.size(); ++i) calls[i] = static_cast<std::uint32_t>(i % signatures);
  return calls;
}

void Report(const char* what, double ratio) { std::printf("%-78s %5.2f  at most 2.1\n", what, ratio); }

}  // namespace

int main() {
  double worst = 0;
  for (Duration time = 200us; time <= kCompile; time += time / 100) {
    for (const int beyond : {0, 1, 2}) worst = std::max(worst, Ratio(InTurn(4, kCompile / time + beyond), time));
  }
  Report("each signature stops as it is compiled; worst of calls from 0.2 to 30 ms", worst);
  worst = 0;
  for (const double share : {0.95, 1.0, 1.02, 1.05, 1.1}) {
    worst = std::max(worst, Ratio(InTurn(20, static_cast<std::int64_t>(share * (kCompile / 100ns))), 100ns));
  }
  Report("the same with calls of 100 ns, which are sampled", worst);
  Report("a million signatures, once each, at 14 ms", Ratio(InTurn(1'000'000, 1), 14ms));
  Report("5,000 signatures in turn, 31 times at 1 ms", Ratio(InTurn(5000, 31), 1ms));
  Report("5,000 signatures in turn, 300 times at 1 ms", Ratio(InTurn(5000, 300), 1ms));
  Report("16,000 signatures in turn, 100 times at 1 ms", Ratio(InTurn(16'000, 100), 1ms));

  Calls flood = InTurn(2'000'000, 1);
  std::mt19937 random(1);
  for (std::size_t i = 0; i < flood.size(); i += 100) flood[i] = static_cast<std::uint32_t>(random() % 200);
  Report("200 regulars at 1 ms, hidden among 2 million one-offs at 50 ns",
         Ratio(flood, [](std::uint32_t signature) -> Duration { return signature < 200 ? 1ms : 50ns; }));
  Report("the same with one-offs at 1 ms", Ratio(flood, 1ms));

  Report("40,000 signatures in turn, 100 times at 1 ms", Ratio(InTurn(40'000, 100), 1ms));
  std::printf("%-78s %5.2f\n", "beyond the table: 160,000 signatures in turn, 100 times at 1 ms",
              Ratio(InTurn(160'000, 100), 1ms));
}

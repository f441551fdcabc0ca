// A real 7-tap convolution with no fallback, over lengths that keep varying.
// Usage: widening [TRACE.csv COLUMN]. Without a trace, the lengths are log-normal.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <hotforge/cpu/backend.hpp>
#include <hotforge/cpu/kernel.hpp>
#include <hotforge/hotforge.hpp>
#include <random>

#include "kernels.hpp"
#include "replay/trace.hpp"

namespace {

using Lengths = std::vector<std::int64_t>;
using Declared = void(hotforge::Shaped<const float, 1>, float*, hotforge::Const<std::span<const float>>);

constexpr std::int64_t kLongest = 1 << 20;

absl::StatusOr<Lengths> ReadLengths(const std::string& path, const std::string& column) {
  const auto trace = bench::ReadTrace(path, {{column}});
  if (!trace.ok()) return trace.status();
  for (const std::string& warning : trace->warnings) std::fprintf(stderr, "widening: %s\n", warning.c_str());
  Lengths lengths;
  lengths.reserve(trace->calls.size());
  for (const std::uint32_t call : trace->calls) {
    const auto length = bench::WholeNumber(trace->signatures[call].front());
    if (!length || *length > kLongest)
      return absl::InvalidArgumentError(column + " must have whole numbers up to 2^20");
    lengths.push_back(static_cast<std::int64_t>(*length));
  }
  return lengths;
}

Lengths DrawLengths() {
  std::mt19937 random(1);
  Lengths lengths(20'000);
  for (std::int64_t& length : lengths)
    length = std::min(std::lround(std::lognormal_distribution(6.5, 0.8)(random)), kLongest);
  return lengths;
}

/// Of the medians of alternating rounds.
double TimeRatio(const std::invocable auto& numerator, const std::invocable auto& denominator) {
  std::array<std::array<std::chrono::duration<double>, 15>, 2> times{};
  for (std::size_t round = 0; round < times[0].size(); ++round) {
    for (const std::size_t side : {0U, 1U}) {
      const auto start = std::chrono::steady_clock::now();
      side == 0 ? numerator() : denominator();
      times[side][round] = std::chrono::steady_clock::now() - start;
    }
  }
  for (auto& side : times) std::ranges::sort(side);
  return times[0][7] / times[1][7];
}

}  // namespace

int main(int argc, char** argv) {
  const absl::StatusOr<Lengths> lengths = argc == 1 ? DrawLengths()
                                          : argc == 3
                                              ? ReadLengths(argv[1], argv[2])
                                              : absl::InvalidArgumentError("usage: widening [TRACE.csv COLUMN]");
  if (!lengths.ok()) return std::fprintf(stderr, "%s\n", std::string(lengths.status().message()).c_str()), 1;
  hotforge::Cache cache(hotforge::cpu::Backend::Create().value());
  const auto source = hotforge::cpu::FromKernel<bench::ConvolveView>();
  const auto widened = cache.Define<hotforge::Widenable<Declared>>("widened", source);
  const auto exact = cache.Define<Declared>("exact", source);

  std::vector<float> x(kLongest);
  std::ranges::generate(x, [random = std::mt19937()]() mutable { return static_cast<float>(random() % 1000); });
  std::vector<float> y(kLongest);
  std::vector<float> expected(kLongest);
  for (const std::int64_t length : *lengths) {
    const bool ran = widened({x.data(), {length}}, y.data(), bench::kTaps).ok() &&
                     exact({x.data(), {length}}, expected.data(), bench::kTaps).ok();
    if (!ran || !std::equal(y.begin(), y.begin() + length, expected.begin())) return std::puts("the results differ"), 1;
  }
  std::printf("%zu calls: %lu compiles widened, at most 20; %lu exact\n", lengths->size(), widened.Stats().compiles,
              exact.Stats().compiles);

  const auto over = [&](const auto& program, const Lengths& some) {
    return [&] {
      for (const std::int64_t length : some) program({x.data(), {length}}, y.data(), bench::kTaps).IgnoreError();
    };
  };
  std::printf("steady state, widened / exact: %.2f, at most 1.3\n",
              TimeRatio(over(widened, *lengths), over(exact, *lengths)));
  Lengths sorted = *lengths;
  std::ranges::sort(sorted);
  for (const std::size_t percentile : {1U, 10U, 25U, 50U, 75U, 90U, 99U}) {
    const Lengths same(200, sorted[sorted.size() * percentile / 100]);
    const double before = TimeRatio(over(widened, same), over(exact, same));
    const auto is_widened = [&] {
      const auto attempt = widened.TryGet({nullptr, {same[0]}}, nullptr, bench::kTaps);
      return attempt.lease().spec().is_widened();
    };
    while (is_widened()) over(widened, same)();
    std::printf("  length %5ld alone, percentile %2zu: %.2f, then %.2f once it has paid for exact code\n", same[0],
                percentile, before, TimeRatio(over(widened, same), over(exact, same)));
  }
  std::printf("%lu compiles widened in all\n", widened.Stats().compiles);
}

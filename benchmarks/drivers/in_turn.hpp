#pragma once

#include <algorithm>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <random>
#include <vector>

// Google Benchmark would take half an hour over the hundreds of cases that use these.
namespace bench {

template <std::invocable Call>
[[gnu::noinline]] double Nanoseconds(const Call& call, long times) {
  const auto start = std::chrono::steady_clock::now();
  for (long i = 0; i < times; ++i) call();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() /
         static_cast<double>(times);
}

/// Returns the time of `subject` over that of `baseline`: the median over rounds that each run both for about 100 µs.
template <std::invocable Subject, std::invocable Baseline>
double RatioInTurn(const Subject& subject, const Baseline& baseline) {
  subject();
  baseline();
  const double once = Nanoseconds(baseline, 3);
  const auto times = static_cast<long>(100'000 / once) + 1;
  std::vector<double> ratios(once > 1e6 ? 21 : 101);
  for (double& ratio : ratios) ratio = Nanoseconds(subject, times) / Nanoseconds(baseline, times);
  std::ranges::sort(ratios);
  return ratios[ratios.size() / 2];
}

/// Three arrays that start on cache lines, and at different places in a page. The first two hold numbers below 1.
class Arrays {
 public:
  explicit Arrays(std::size_t floats) : lines_((floats / 1024 + 1) * 64 + 20), storage_(3 * lines_) {
    std::mt19937 random(1);
    std::generate(a(), c(), [&] { return std::uniform_real_distribution(0.1F, 0.9F)(random); });
  }

  float* a() { return Start(0); }
  float* b() { return Start(1); }
  float* c() { return Start(2); }

 private:
  struct alignas(64) Line {
    std::array<float, 16> floats;
  };

  float* Start(std::size_t which) { return reinterpret_cast<float*>(storage_.data() + which * lines_); }

  std::size_t lines_;
  std::vector<Line> storage_;
};

}  // namespace bench

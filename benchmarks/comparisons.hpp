#pragma once

#include <benchmark/benchmark.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <hotforge/detail/base/fail.hpp>
#include <memory>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "ratios.hpp"

namespace bench {

inline constexpr std::size_t kCount = 8192;

/// The inputs and outputs of every kernel.
struct Buffers {
  alignas(64) std::array<float, kCount + 16> x;
  alignas(64) std::array<float, kCount> y;
  alignas(64) std::array<std::uint32_t, 4 * kCount> cells;
  alignas(64) std::array<std::uint32_t, kCount> rests;
  alignas(64) std::array<double, kCount> matrices;
  std::size_t count;

  bool operator==(const Buffers&) const = default;
};

/// Registers three builds of each kernel as benchmarks, once they have given the same bits.
class Comparisons {
 public:
  Comparisons() {
    std::mt19937 random(1);
    std::ranges::generate(buffers_->x, [&] { return std::uniform_real_distribution(-1.0F, 1.0F)(random); });
    std::ranges::generate(buffers_->cells, random);
    std::ranges::copy(std::span(buffers_->x).first(kCount), buffers_->matrices.begin());
  }

  using Variant = std::function<void(Buffers&)>;

  void Add(const std::string& name, const Variant& specialized, const Variant& known, const Variant& generic) {
    std::vector<Buffers> results(3, *buffers_);
    specialized(results[0]);
    known(results[1]);
    generic(results[2]);
    if (results[0] != results[1] || results[0] != results[2]) hotforge::detail::Abort(name + " gave other results");
    for (const auto& [suffix, variant] : {std::pair{"", specialized}, {" known", known}, {" generic", generic}}) {
      benchmark::RegisterBenchmark((name + suffix).c_str(), [this, variant](benchmark::State& state) {
        for ([[maybe_unused]] auto iteration : state) variant(*buffers_);
      });
    }
    ratios.push_back({name + ": specialized / known at build time", name, name + " known", "at most 1.10"});
    ratios.push_back({name + ": generic / specialized", name + " generic", name});
  }

  std::vector<Ratio> ratios;

 private:
  std::unique_ptr<Buffers> buffers_ = std::make_unique<Buffers>();
};

}  // namespace bench

// Specialized code, called through the cache, against the same source built by Clang with and without its constants.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <hotforge/cpu/backend.hpp>
#include <hotforge/cpu/kernel.hpp>
#include <hotforge/hotforge.hpp>
#include <random>

#include "kernels.hpp"
#include "ratios.hpp"

namespace bench {
namespace {

using hotforge::Const;
using hotforge::cpu::FromKernel;

constexpr std::size_t kCount = 8192;

struct Buffers {
  alignas(64) std::array<float, kCount + 16> x;
  alignas(64) std::array<float, kCount> y;
  alignas(64) std::array<std::uint32_t, 4 * kCount> cells;
  alignas(64) std::array<std::uint32_t, kCount> rests;
  std::size_t count;

  bool operator==(const Buffers&) const = default;
};

class Comparisons {
 public:
  Comparisons() {
    std::mt19937 random(1);
    std::ranges::generate(buffers_->x, [&] { return std::uniform_real_distribution(-1.0F, 1.0F)(random); });
    std::ranges::generate(buffers_->cells, random);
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

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  hotforge::Cache cache(hotforge::cpu::Backend::Create().value());
  Comparisons comparisons;

  const auto convolve = cache.Define<void(const float*, float*, std::size_t, Const<std::span<const float>>)>(
      "convolve", FromKernel<Convolve>());
  comparisons.Add(
      "7-tap convolution", [&](Buffers& b) { convolve(b.x.data(), b.y.data(), kCount, kTaps).IgnoreError(); },
      [](Buffers& b) { known::Convolve(b.x.data(), b.y.data(), kCount); },
      [](Buffers& b) { generic::kConvolve(b.x.data(), b.y.data(), kCount, kTaps); });

  using Shape = hotforge::Shaped<const float, 3>;
  const auto product = cache.Define<void(Shape, Shape, float*)>("product", FromKernel<Product>());
  const auto half = [](Buffers& b, std::size_t which) { return Batch{b.x.data() + which * kCount / 2, kBatchExtents}; };
  comparisons.Add(
      "batched 8x8 product", [&](Buffers& b) { product(half(b, 0), half(b, 1), b.y.data()).IgnoreError(); },
      [&](Buffers& b) { known::Product(half(b, 0).data, half(b, 1).data, b.y.data()); },
      [&](Buffers& b) { generic::kProduct(half(b, 0), half(b, 1), b.y.data()); });

  const auto modulo = cache.Define<void(const std::uint32_t*, std::uint32_t*, std::size_t, Const<std::uint32_t>)>(
      "modulo", FromKernel<Modulo>());
  comparisons.Add(
      "modulo", [&](Buffers& b) { modulo(b.cells.data(), b.rests.data(), kCount, kModulus).IgnoreError(); },
      [](Buffers& b) { known::Modulo(b.cells.data(), b.rests.data(), kCount); },
      [](Buffers& b) { generic::kModulo(b.cells.data(), b.rests.data(), kCount, kModulus); });

  const auto filter = cache.Define<std::size_t(const std::uint32_t*, std::size_t, Const<std::span<const Predicate>>)>(
      "filter", FromKernel<Filter>());
  comparisons.Add(
      "4-predicate filter", [&](Buffers& b) { b.count = filter(b.cells.data(), kCount, kPredicates).value(); },
      [](Buffers& b) { b.count = known::Filter(b.cells.data(), kCount); },
      [](Buffers& b) { b.count = generic::kFilter(b.cells.data(), kCount, kPredicates); });

  // The lease's row of hit_path.cpp again, with real code behind it.
  const auto lease = modulo.Get(nullptr, nullptr, 0, kModulus).value();
  benchmark::RegisterBenchmark("lease", [&](benchmark::State& state) {
    for ([[maybe_unused]] auto iteration : state) lease(nullptr, nullptr, 0, kModulus);
  });
  benchmark::RegisterBenchmark("bare", [](benchmark::State& state) {
    auto* volatile code = known::Modulo;
    for ([[maybe_unused]] auto iteration : state) code(nullptr, nullptr, 0);
  });
  comparisons.ratios.push_back({"lease of compiled code / bare indirect call", "lease", "bare", "at most 1.5"});
  return RunAndCompare(argc, argv, comparisons.ratios);
}

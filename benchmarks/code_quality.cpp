// Specialized code, called through the cache, against the same source built by Clang with and without its constants.
#include <benchmark/benchmark.h>

#include <hotforge/cpu/backend.hpp>
#include <hotforge/cpu/kernel.hpp>
#include <hotforge/hotforge.hpp>

#include "comparisons.hpp"
#include "kernels.hpp"
#include "ratios.hpp"

int main(int argc, char** argv) {
  using namespace bench;
  using hotforge::Const;
  using hotforge::cpu::FromKernel;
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

  // The bound row of hit_path.cpp again, with real code behind it.
  const auto bound = modulo.Bind(kModulus);
  benchmark::RegisterBenchmark("bound", [&](benchmark::State& state) {
    for ([[maybe_unused]] auto iteration : state) bound(nullptr, nullptr, 0).IgnoreError();
  });
  benchmark::RegisterBenchmark("bare", [](benchmark::State& state) {
    auto* volatile code = known::Modulo;
    for ([[maybe_unused]] auto iteration : state) code(nullptr, nullptr, 0);
  });
  comparisons.ratios.push_back({"bound compiled code / bare indirect call", "bound", "bare", "at most 1.5"});
  return RunAndCompare(argc, argv, comparisons.ratios);
}

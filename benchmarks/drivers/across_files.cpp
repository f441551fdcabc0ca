// Kernels that the drivers built, against the same files built by Clang with their constants and link-time
// optimization.
#include <hotforge/cpu/backend.hpp>
#include <hotforge/cpu/kernel.hpp>
#include <hotforge/hotforge.hpp>

#include "comparisons.hpp"
#include "files.hpp"
#include "libraries.hpp"

int main(int argc, char** argv) {
  using bench::Buffers;
  using bench::kCount;
  using hotforge::Const;
  using hotforge::cpu::FromKernel;
  namespace files = bench::files;
  namespace known = files::known;
  hotforge::Cache cache(hotforge::cpu::Backend::Create().value());
  bench::Comparisons comparisons;

  const auto convolve = cache.Define<void(const float*, float*, std::size_t, Const<std::span<const float>>)>(
      "convolve", FromKernel<files::Convolve>());
  comparisons.Add(
      "7-tap convolution", [&](Buffers& b) { convolve(b.x.data(), b.y.data(), kCount, bench::kTaps).IgnoreError(); },
      [](Buffers& b) { known::Convolve(b.x.data(), b.y.data(), kCount); },
      [](Buffers& b) { files::Convolve(b.x.data(), b.y.data(), kCount, bench::kTaps); });

  const auto modulo = cache.Define<void(const std::uint32_t*, std::uint32_t*, std::size_t, Const<std::uint32_t>)>(
      "modulo", FromKernel<files::Modulo>());
  comparisons.Add(
      "modulo", [&](Buffers& b) { modulo(b.cells.data(), b.rests.data(), kCount, bench::kModulus).IgnoreError(); },
      [](Buffers& b) { known::Modulo(b.cells.data(), b.rests.data(), kCount); },
      [](Buffers& b) { files::Modulo(b.cells.data(), b.rests.data(), kCount, bench::kModulus); });

  const auto filter =
      cache.Define<std::size_t(const std::uint32_t*, std::size_t, Const<std::span<const bench::Predicate>>)>(
          "filter", FromKernel<files::Filter>());
  comparisons.Add(
      "4-predicate filter", [&](Buffers& b) { b.count = filter(b.cells.data(), kCount, bench::kPredicates).value(); },
      [](Buffers& b) { b.count = known::Filter(b.cells.data(), kCount); },
      [](Buffers& b) { b.count = files::Filter(b.cells.data(), kCount, bench::kPredicates); });

  const auto hash =
      cache.Define<std::uint64_t(const std::uint32_t*, std::size_t, Const<std::size_t>, Const<std::uint64_t>)>(
          "hash", FromKernel<files::HashKeys>());
  comparisons.Add(
      "xxHash", [&](Buffers& b) { b.count = hash(b.cells.data(), kCount, files::kKeyBytes, files::kSeed).value(); },
      [](Buffers& b) { b.count = known::HashKeys(b.cells.data(), kCount); },
      [](Buffers& b) { b.count = files::HashKeys(b.cells.data(), kCount, files::kKeyBytes, files::kSeed); });

  using OnMatrices = void(const double*, const double*, double*, Const<int>);
  const auto at = [](Buffers& b, std::size_t which) { return b.matrices.data() + which * kCount / 4; };
  const auto product = cache.Define<OnMatrices>("product", FromKernel<libraries::Product>());
  comparisons.Add(
      "Eigen's product", [&](Buffers& b) { product(at(b, 0), at(b, 1), at(b, 2), files::kSide).IgnoreError(); },
      [&](Buffers& b) { known::Product(at(b, 0), at(b, 1), at(b, 2)); },
      [&](Buffers& b) { libraries::Product(at(b, 0), at(b, 1), at(b, 2), files::kSide); });
  const auto solve = cache.Define<OnMatrices>("solve", FromKernel<libraries::SolveByLu>());
  comparisons.Add(
      "Eigen's LU", [&](Buffers& b) { solve(at(b, 0), at(b, 1), at(b, 2), files::kSide).IgnoreError(); },
      [&](Buffers& b) { known::SolveByLu(at(b, 0), at(b, 1), at(b, 2)); },
      [&](Buffers& b) { libraries::SolveByLu(at(b, 0), at(b, 1), at(b, 2), files::kSide); });

  const auto bytes = [](auto& array) { return reinterpret_cast<unsigned char*>(array.data()); };
  const auto resize = cache.Define<int(const unsigned char*, Const<int>, unsigned char*, Const<int>, Const<int>)>(
      "resize", FromKernel<libraries::Resize>());
  comparisons.Add(
      "stb_image_resize",
      [&](Buffers& b) {
        resize(bytes(b.cells), files::kLargePicture, bytes(b.rests), files::kSmallPicture, 3).IgnoreError();
      },
      [&](Buffers& b) { known::Resize(bytes(b.cells), bytes(b.rests)); },
      [&](Buffers& b) {
        libraries::Resize(bytes(b.cells), files::kLargePicture, bytes(b.rests), files::kSmallPicture, 3);
      });
  return bench::RunAndCompare(argc, argv, comparisons.ratios);
}

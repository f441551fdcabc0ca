// A matrix product in portable C++, with its tile sizes tuned, against libxsmm and against each of its own candidates.
#include <libxsmm.h>

#include <cstdio>
#include <hotforge/cpu/backend.hpp>
#include <hotforge/cpu/kernel.hpp>
#include <hotforge/hotforge.hpp>

#include "in_turn.hpp"

namespace {

using hotforge::Const;
using Index = std::ptrdiff_t;

constexpr int kMostRows = 12;
constexpr int kMostColumns = 64;

/// Computes one tile of the product, whose sums fit in registers.
[[gnu::always_inline]] inline void Tile(const float* a, const float* b, float* c, Index n, Index rows, Index columns) {
  float sums[kMostRows][kMostColumns];
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < columns; ++j) sums[i][j] = 0;
  }
  for (Index k = 0; k < n; ++k) {
    for (Index i = 0; i < rows; ++i) {
      for (Index j = 0; j < columns; ++j) sums[i][j] += a[i * n + k] * b[k * n + j];
    }
  }
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < columns; ++j) c[i * n + j] = sums[i][j];
  }
}

[[gnu::always_inline]] inline void Band(const float* a, const float* b, float* c, Index n, Index rows, Index columns) {
  for (Index j = 0; j + columns <= n; j += columns) Tile(a, b + j, c + j, n, rows, columns);
  const Index rest = n % columns;
  if (rest != 0) Tile(a, b + n - rest, c + n - rest, n, rows, rest);
}

void Multiply(const float* a, const float* b, float* c, int size, int rows, int columns) {
  const Index n = size;
  for (Index i = 0; i + rows <= n; i += rows) Band(a + i * n, b, c + i * n, n, rows, columns);
  const Index rest = n % rows;
  if (rest != 0) Band(a + (n - rest) * n, b, c + (n - rest) * n, n, rest, columns);
}

int Increment(int x, int step, int /*tile*/) { return x + step; }

template <class Rows, class Columns>
using Product = void(const float*, const float*, float*, Const<int>, Rows, Columns);

void Settle(const auto& call) {
  for (int i = 0; i < 400'000; ++i) call();
}

}  // namespace

int main() {
  using hotforge::Tuned;
  using hotforge::cpu::FromKernel;
  hotforge::Cache cache(hotforge::cpu::Backend::Create({.contract = true}).value());
  const auto tuned =
      cache.Define<Product<Tuned<int, 4, 2, 6, 8, 12>, Tuned<int, 16, 8, 32, 64>>>("tuned", FromKernel<Multiply>());
  const auto fixed = cache.Define<Product<Const<int>, Const<int>>>("fixed", FromKernel<Multiply>());

  std::printf("%4s %-12s %28s %36s\n", "n", "tile", "/ libxsmm (at most 1.25)", "/ best candidate (at most 1.05)");
  for (const int n : {4, 8, 13, 16, 23, 32, 48, 64}) {
    bench::Arrays arrays(static_cast<std::size_t>(n) * static_cast<std::size_t>(n));
    float* const a = arrays.a();
    float* const b = arrays.b();
    float* const c = arrays.c();
    const float one = 1;
    const float zero = 0;
    const libxsmm_smmfunction library =
        libxsmm_smmdispatch(n, n, n, nullptr, nullptr, nullptr, &one, &zero, nullptr, nullptr);
    library(b, a, c);  // Its matrices are in the order of columns.
    const std::vector<float> wanted(c, c + static_cast<Index>(n) * n);
    Settle([&] { tuned(a, b, c, n, 4, 16).IgnoreError(); });
    if (!std::equal(wanted.begin(), wanted.end(), c, [](float x, float y) { return std::abs(x - y) < 1e-4; })) return 1;

    const auto winner = tuned.Get(a, b, c, n, 4, 16).value();
    const auto run_winner = [&, bound = tuned.Bind(n)] { bound(a, b, c, 4, 16).IgnoreError(); };
    double against_best = 0;
    for (const int rows : {2, 4, 6, 8, 12}) {
      for (const int columns : {8, 16, 32, 64}) {
        const auto candidate = fixed.Bind(n, rows, columns);
        against_best =
            std::max(against_best, bench::RatioInTurn(run_winner, [&] { candidate(a, b, c).IgnoreError(); }));
      }
    }
    std::printf("%4d %2d x %-7d %28.2f %36.2f\n", n, winner.spec().Constant<int>(4), winner.spec().Constant<int>(5),
                bench::RatioInTurn(run_winner, [&] { library(b, a, c); }), against_best);
  }

  const auto with = cache.Define<int(int, Const<int>, Tuned<int, 1, 2>)>("with", FromKernel<Increment>());
  const auto without = cache.Define<int(int, Const<int>, int)>("without", FromKernel<Increment>());
  int step = 0;
  const auto hit = [&step](const auto& program) { return [&] { program(0, ++step % 8, 1).IgnoreError(); }; };
  Settle(hit(with));
  Settle(hit(without));
  std::printf("A tuned hit against an untuned one: %.2f  at most 1.2\n", bench::RatioInTurn(hit(with), hit(without)));
}

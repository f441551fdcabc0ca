#include <bit>
#include <cmath>
#include <concepts>
#include <random>

#include "driver_support.hpp"
#include "ordinary_loops.hpp"

namespace test::overlap {
namespace {

using ordinary_loops::Loop;

/// Runs a loop both ways, on copies of one array in which its arguments have the given offsets.
bool GivesTheSameBits(const Loop& loop, const auto& code, int n, const std::vector<float>& numbers,
                      std::array<std::size_t, 3> at) {
  std::vector<float> wanted = numbers;
  std::vector<float> got = numbers;
  loop.generic(&wanted[at[0]], &wanted[at[1]], &wanted[at[2]], n);
  code(&got[at[0]], &got[at[1]], &got[at[2]], n);
  // Which of two NaNs an operation passes on is not defined.
  return std::ranges::equal(wanted, got, [](float x, float y) {
    return std::bit_cast<std::uint32_t>(x) == std::bit_cast<std::uint32_t>(y) || (std::isnan(x) && std::isnan(y));
  });
}

std::vector<float> RandomNumbers(std::size_t count, std::mt19937& random) {
  std::vector<float> numbers(count);
  for (float& number : numbers) number = static_cast<float>(random() % 1000 + 1) / 4096;
  return numbers;
}

TEST_CASE("ordinary loops give the generic function's bits under any overlap") {
  std::mt19937 random(1);
  for (const Loop& loop : ordinary_loops::All()) {
    const auto program = Define<ordinary_loops::Type>(loop.source);
    for (const int n : {loop.sizes[0], loop.sizes[1]}) {
      const auto code = program.Get(nullptr, nullptr, nullptr, n).value();
      const std::size_t floats = loop.Floats(n);
      const std::vector<float> numbers = RandomNumbers(4 * floats, random);
      for (int round = 0; round < 60; ++round) {
        const std::size_t spread = std::array{std::size_t{3}, floats / 4, 3 * floats}.at(random() % 3);
        const std::array<std::size_t, 3> at{random() % spread, random() % spread, random() % spread};
        REQUIRE_MESSAGE(GivesTheSameBits(loop, code, n, numbers, at), loop.name, ", n = ", n, ", at ", at[0], " ",
                        at[1], " ", at[2]);
      }
    }
  }
}

void Backwards(const float* a, const float* b, float* c, int n) {
  for (std::ptrdiff_t i = n - 1; i >= 0; --i) {
    for (std::ptrdiff_t j = i; j < n; ++j) c[-i * n + j] += a[i - 2 * j] * b[-j];
  }
}

/// The outer loop's count is not known, so each of its steps has a check. One step may read what the last one wrote.
void Batches(const float* a, const float* b, float* c, int n) {
  for (int batch = 0; batch < 9 + static_cast<int>(b[0] < 0); ++batch, a += n, c += n) {
    for (int i = 0; i < n; ++i) c[i] = a[n - 1 - i] + a[i];
  }
}

template <auto Kernel>
Loop LoopOf() {
  return {"", Kernel, cpu::FromKernel<Kernel>().template For<ordinary_loops::Type>(), {}, 2};
}

/// Keeps two rows of sums in a local array, whose later elements it must leave alone.
template <std::floating_point Sum>
void TwoRows(const float* a, const float* b, float* c, int n) {
  std::array<std::array<Sum, 64>, 2> sums{};
  for (auto& row : sums) row.fill(b[0]);
  for (std::ptrdiff_t k = 0; k < n; ++k) {
    for (std::ptrdiff_t i = 0; i < 2; ++i) {
      Sum* const row = sums.data()[i].data();
      for (std::ptrdiff_t j = 0; j < n; ++j) row[j] += Sum{a[i * n + k]} * Sum{b[k * n + j]};
    }
  }
  for (const auto& row : sums) c = std::ranges::transform(row, c, [](Sum sum) { return static_cast<float>(sum); }).out;
}

TEST_CASE("rows that fill no whole vectors give the same bits, and nothing past their ends changes") {
  std::mt19937 random(3);
  const std::vector<float> numbers = RandomNumbers(12'000, random);
  for (const Loop& loop : {LoopOf<TwoRows<float>>(), LoopOf<TwoRows<double>>(), LoopOf<Batches>()}) {
    const auto program = Define<ordinary_loops::Type>(loop.source);
    for (const int n : {7, 13, 23, 63}) {
      const auto code = program.Get(nullptr, nullptr, nullptr, n).value();
      CHECK_MESSAGE(GivesTheSameBits(loop, code, n, numbers, {0, 4000, 8000}), n);
      CHECK_MESSAGE(GivesTheSameBits(loop, code, n, numbers, {0, 1, 2}), n);
    }
  }
}

TEST_CASE("every distance between two arrays is right, at the edges of their ranges too") {
  std::mt19937 random(2);
  const std::vector<float> numbers = RandomNumbers(1200, random);
  for (const Loop& loop : {ordinary_loops::All().front(), LoopOf<Backwards>(), LoopOf<Batches>()}) {
    const auto code = Define<ordinary_loops::Type>(loop.source).Get(nullptr, nullptr, nullptr, 8).value();
    for (std::size_t other = 200; other < 400; ++other) {
      REQUIRE_MESSAGE(GivesTheSameBits(loop, code, 8, numbers, {other, 900, 300}), other);
      REQUIRE_MESSAGE(GivesTheSameBits(loop, code, 8, numbers, {900, other, 300}), other);
    }
  }
}

void ProductOfViews(hotforge::View<const float, 2> a, hotforge::View<const float, 2> b, hotforge::View<float, 2> c) {
  const auto [rows, columns] = c.extents;
  for (std::int64_t i = 0; i < rows; ++i) {
    for (std::int64_t k = 0; k < a.extents[1]; ++k) {
      for (std::int64_t j = 0; j < columns; ++j)
        c.data[i * columns + j] += a.data[i * a.extents[1] + k] * b.data[k * columns + j];
    }
  }
}

std::array<float, 64> weights;

void AddWeights(float* rows, int n) {
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j) rows[i * n + j] += weights[static_cast<std::size_t>(j)];
  }
}

TEST_CASE("views and globals are checked too") {
  using Given = hotforge::Shaped<const float, 2>;
  std::vector<float> cells(200, 1);
  const auto product = Compiled<void(Given, Given, hotforge::Shaped<float, 2>), ProductOfViews>({.keep_ir = true});
  const auto code = product.Get({nullptr, {8, 8}}, {nullptr, {8, 8}}, {nullptr, {8, 8}}).value();
  CHECK_SAYS(std::string(code.executable().ir()), "!alias.scope");
  code({cells.data(), {8, 8}}, {&cells[64], {8, 8}}, {&cells[128], {8, 8}});
  CHECK(cells[191] == 9);
  code({cells.data(), {8, 8}}, {&cells[64], {8, 8}}, {&cells[64], {8, 8}});
  CHECK(cells[64] == 9);
  CHECK(cells[72] == 2 * (1 + 9) + 6);

  const auto add = Compiled<void(float*, Const<int>), AddWeights>({.keep_ir = true}).Get(nullptr, 8).value();
  CHECK_SAYS(std::string(add.executable().ir()), "!alias.scope");
  weights.fill(1);
  add(weights.data(), 8);
  CHECK((weights[0] == 2 && weights[63] == 3));
}

float Root(float x, int /*n*/) { return std::sqrt(x); }

TEST_CASE("a square root is an instruction, and still sets errno") {
  const auto root = Compiled<float(float, Const<int>), Root>({.keep_assembly = true}).Get(0, 1).value();
  const std::string_view assembly = root.executable().assembly();
  // A sanitizer keeps every call of the C library.
  CHECK((kSanitized || assembly.find("sqrtss") != assembly.npos || assembly.find("fsqrt") != assembly.npos));
  errno = 0;
  CHECK((std::isnan(root(-1, 1)) && errno == EDOM));
}

}  // namespace
}  // namespace test::overlap

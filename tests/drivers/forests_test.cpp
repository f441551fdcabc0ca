#include "forests.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cmath>

#include "driver_support.hpp"

namespace test::large_forests {
namespace {

using forests::FlatForest;
using forests::kFeatures;

bool HasTables(const auto& program, const auto& forest) {
  const auto lease = program.Get(forest, nullptr).value();
  return lease.executable().ir().find("@tree") != std::string::npos;
}

TEST_CASE("a large forest is walked by tables, with the same results for ties, NaNs and shallow leaves") {
  for (unsigned seed = 0; seed < SeedCount(3); ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const FlatForest forest = forests::RandomFlatForest(random, 37, 5, 8 * seed);
    const auto score = Compiled<double(Const<FlatForest>, const double*), forests::Score>({.keep_ir = true});
    if (!kSanitized) CHECK(HasTables(score, forest));
    for (int input = 0; input < 300; ++input) {
      std::array<double, kFeatures> row{};
      for (double& value : row) value = random() % 8 == 0 ? NAN : static_cast<double>(random() % 32) / 2;
      REQUIRE(score(forest, row.data()).value() == forests::Score(forest, row.data()));
    }
  }
}

TEST_CASE("so is a forest over integers, with a function for each tree") {
  std::mt19937 random(1);
  const FlatForest forest = forests::RandomFlatForest(random, 37, 5, 10);
  const auto score = Compiled<long(Const<FlatForest>, const int*), forests::ScoreIntegers>({.keep_ir = true});
  if (!kSanitized) CHECK(HasTables(score, forest));
  for (int input = 0; input < 300; ++input) {
    std::array<int, kFeatures> row{};
    for (int& value : row) value = static_cast<int>(random() % 20) - 2;
    REQUIRE(score(forest, row.data()).value() == forests::ScoreIntegers(forest, row.data()));
  }
}

TEST_CASE("a small forest keeps its branches") {
  std::mt19937 random(1);
  const FlatForest forest = forests::RandomFlatForest(random, 4, 5);
  const auto score = Compiled<double(Const<FlatForest>, const double*), forests::Score>({.keep_ir = true});
  CHECK(!HasTables(score, forest));
}

TEST_CASE("a walk loads no feature that is off its path") {
  const auto page = static_cast<std::size_t>(getpagesize());
  void* const pages = mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(mprotect(static_cast<char*>(pages) + page, page, PROT_NONE) == 0);
  // The row has only zeros, so every test takes it below. The other side tests a feature that cannot be read.
  const double* const row = reinterpret_cast<double*>(static_cast<char*>(pages) + page) - kFeatures;
  std::mt19937 random(1);
  FlatForest forest = forests::RandomFlatForest(random, 37, 5, 10);
  for (forests::FlatTree& tree : forest) {
    for (const int above : tree.above) {
      if (above >= 0) tree.feature[static_cast<std::size_t>(above)] = kFeatures;
    }
  }
  const auto score = Compiled<double(Const<FlatForest>, const double*), forests::Score>();
  CHECK(score(forest, row).value() == forests::Score(forest, row));
  munmap(pages, 2 * page);
}

}  // namespace
}  // namespace test::large_forests

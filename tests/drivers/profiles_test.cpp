#include <array>
#include <cmath>
#include <hotforge/store/directory.hpp>
#include <thread>

#include "driver_support.hpp"
#include "forests.hpp"

namespace test::profiles {
namespace {

using forests::FlatForest;
using forests::kFeatures;
using forests::LinkedForest;
using hotforge::Stable;

constexpr std::size_t kBudget = 4000;
constexpr int kCallsToBeHot = 60'000;
constexpr std::size_t kTreesWithGuards = 12;  // The usual paths of this many fit the budget even as `Stable`.

template <class Number>
std::array<Number, kFeatures> RandomRow(std::mt19937& random) {
  std::array<Number, kFeatures> row{};
  for (Number& value : row) value = static_cast<Number>(random() % 16);
  return row;
}

template <class Policy = hotforge::Strict>
auto SmallCache(hotforge::Options options = {}, Policy policy = {}) {
  return hotforge::Cache(cpu::Backend::Create({.max_specialized_instructions = kBudget}).value(), policy,
                         std::move(options));
}

long UnfoldedStepsOf(const auto& call) {
  forests::unfolded_steps = 0;
  call();
  return forests::unfolded_steps;
}

/// A forest of 6,000 nodes, and a row that needs 192 of them.
struct LargeForest {
  /// Calls with the usual row until the kernel is hot, and waits for what that builds.
  void Heat(auto& cache, const auto& call) const {
    const double want = forests::Score(forest, usual.data());
    int wrong = 0;
    for (int i = 0; i < kCallsToBeHot; ++i) wrong += call(usual.data()) != want ? 1 : 0;
    cache.Drain();
    for (int i = 0; i < 2; ++i) wrong += call(usual.data()) != want ? 1 : 0;
    CHECK(wrong == 0);
  }

  void CheckOtherRows(const auto& call) {
    for (int input = 0; input < 200; ++input) {
      auto row = input % 2 == 0 ? RandomRow<double>(random) : usual;
      row.at(random() % kFeatures) = input % 4 < 2 ? NAN : static_cast<double>(random() % 16);
      REQUIRE(call(row.data()) == forests::Score(forest, row.data()));
    }
  }

  template <template <class> class Mark>
  static auto DefineIn(auto& cache, auto... fallback) {
    return cache.template Define<double(Mark<FlatForest>, const double*)>(
        "score", cpu::FromKernel<forests::ScoreAndCount>(), fallback...);
  }

  std::mt19937 random{1};
  FlatForest forest = forests::RandomFlatForest(random, 24, 8);
  const std::array<double, kFeatures> usual = RandomRow<double>(random);
};

TEST_CASE_FIXTURE(LargeForest, "a hot kernel that is over its budget is rebuilt for the paths that run") {
  auto cache = SmallCache();
  const auto program = DefineIn<Const>(cache);
  const auto bound = program.Bind(forest);
  const auto call = [&](const double* row) { return bound(row).value(); };
  CHECK(UnfoldedStepsOf([&] { call(usual.data()); }) > 100);
  Heat(cache, call);
  CHECK(program.Stats().compiles == 2);
  CHECK(program.Stats().entries == 1);
  CHECK(UnfoldedStepsOf([&] { call(usual.data()); }) == 0);
  const auto lease = program.Get(forest, nullptr).value();
  CHECK_SAYS(lease.executable().not_folded(), "only the paths that ran");
  CheckOtherRows(call);

  // A path that did not run costs only the rest of its own tree.
  auto other = usual;
  const forests::FlatTree& first = forest.front();
  double& tested = other.at(static_cast<std::size_t>(first.feature[0]));
  tested = tested <= first.threshold[0] ? first.threshold[0] + 0.25 : first.threshold[0];
  const long steps = UnfoldedStepsOf([&] { call(other.data()); });
  CHECK(steps >= 7);
  CHECK(steps < 100);

  Heat(cache, call);
  CHECK(program.Stats().compiles == 2);
}

TEST_CASE_FIXTURE(LargeForest, "a Stable object is explored again for those paths, and stays guarded") {
  forest.resize(kTreesWithGuards);
  auto cache = SmallCache();
  const auto program = DefineIn<Stable>(cache);
  const auto call = [&](const double* row) { return program(forest, row).value(); };
  CHECK(UnfoldedStepsOf([&] { call(usual.data()); }) > 50);
  Heat(cache, call);
  CHECK(program.Stats().compiles == 2);
  CHECK(UnfoldedStepsOf([&] { call(usual.data()); }) == 0);
  CheckOtherRows(call);
  CHECK(program.Stats().exits == 0);
  std::swap(forest[5].below, forest[5].above);
  CHECK(call(usual.data()) == forests::Score(forest, usual.data()));
  CHECK(program.Stats().exits == 1);
}

TEST_CASE("recursive calls are folded only for the nodes that are visited") {
  std::mt19937 random(2);
  const LinkedForest forest = forests::RandomLinkedForest(random, 12, 8);
  const auto usual = RandomRow<int>(random);
  auto cache = SmallCache();
  const auto program =
      cache.Define<long(Const<LinkedForest>, const int*)>("vote", cpu::FromKernel<forests::VoteAndCount>());
  const auto bound = program.Bind(forest);
  CHECK(UnfoldedStepsOf([&] { bound(usual.data()).value(); }) > 20);
  for (int i = 0; i < kCallsToBeHot; ++i) bound(usual.data()).value();
  cache.Drain();
  bound(usual.data()).value();
  CHECK(program.Stats().compiles == 2);
  CHECK(UnfoldedStepsOf([&] { bound(usual.data()).value(); }) == 0);
  for (int input = 0; input < 100; ++input) {
    const auto row = RandomRow<int>(random);
    REQUIRE(bound(row.data()).value() == forests::VoteAndCount(forest, row.data()));
  }
}

TEST_CASE("a bytecode loop past the budget is folded once it is hot, and leaves for code that never ran") {
  using forests::Step;
  // Step 0 jumps over 3,000 steps unless the input is odd. A loop of ten steps follows those.
  std::vector<Step> steps{{Step::kJumpIfEven, 3001}};
  for (int i = 0; i < 3010; ++i) steps.push_back({i % 3 == 0 ? Step::kSkipAtTimes : Step::kMix, i});
  steps.insert(steps.end(), {{Step::kMix, 1}, {Step::kRepeat, 3001}, {Step::kEnd, 0}});
  auto cache = SmallCache();
  const auto program = cache.Define<unsigned(Const<std::span<const Step>>, unsigned, int)>(
      "steps", cpu::FromKernel<forests::RunAndCount>());
  const auto bound = program.Bind(steps);
  const auto heat = [&](unsigned calls) {
    for (unsigned input = 0; input < calls; ++input) bound(2 * input, 500).value();
  };
  // Where the span itself lies must not matter, so the first samples are taken on another stack.
  std::thread(heat, 200).join();
  heat(4000);
  cache.Drain();
  bound(0, 1).value();
  CHECK(program.Stats().compiles == 2);
  CHECK(UnfoldedStepsOf([&] { bound(2, 500).value(); }) == 0);
  CHECK(UnfoldedStepsOf([&] { bound(3, 1).value(); }) > 1000);
  for (unsigned input = 0; input < 50; ++input)
    REQUIRE(bound(input, 9).value() == forests::RunAndCount(steps, input, 9));
}

TEST_CASE_FIXTURE(LargeForest, "a kernel is not rebuilt if the paths that run would not fit either") {
  auto cache = SmallCache();
  const auto program = DefineIn<Const>(cache);
  const auto bound = program.Bind(forest);
  for (int i = 0; i < kCallsToBeHot; ++i) bound(RandomRow<double>(random).data()).value();
  cache.Drain();
  CHECK(program.Stats().compiles == 1);
  const auto lease = program.Get(forest, nullptr).value();
  CHECK(!lease.executable().HotforgeProvisional()->load());
}

TEST_CASE_FIXTURE(LargeForest, "nor while compiling is forbidden") {
  auto cache = SmallCache();
  const auto program = DefineIn<Const>(cache);
  const auto bound = program.Bind(forest);
  bound(usual.data()).value();
  cache.ForbidCompiling();
  Heat(cache, [&](const double* row) { return bound(row).value(); });
  CHECK(program.Stats().compiles == 1);
}

TEST_CASE_FIXTURE(LargeForest, "code that fits its budget samples nothing") {
  forest.resize(1);
  auto cache = SmallCache();
  const auto lease = DefineIn<Const>(cache).Get(forest, nullptr).value();
  CHECK(lease.executable().HotforgeProvisional() == nullptr);
}

TEST_CASE_FIXTURE(LargeForest, "threads go on calling while the code is replaced, and a Lease outlives the cache") {
  std::optional cache = SmallCache();
  const auto lease = DefineIn<Const>(*cache).Get(forest, nullptr).value();
  const auto call = [&](const double* row) { return lease(forest, row); };
  {
    const auto program = DefineIn<Const>(*cache);
    const auto bound = program.Bind(forest);
    const double want = forests::Score(forest, usual.data());
    std::atomic<int> wrong{0};
    const auto work = [&] {
      for (int round = 0; round < 1000 && program.Stats().compiles < 2; ++round) {
        for (int i = 0; i < 1000; ++i) wrong += bound(usual.data()).value() != want ? 1 : 0;
        cache->Drain();
      }
    };
    std::thread other(work);
    work();
    other.join();
    CHECK(program.Stats().compiles == 2);
    CHECK(wrong == 0);
  }
  cache.reset();
  auto another = SmallCache();
  Heat(another, call);
}

TEST_CASE_FIXTURE(LargeForest, "the trial against the fallback waits for the rebuild") {
  auto cache = SmallCache({}, hotforge::BreakEven{.compile_guess = {}});
  const auto program = DefineIn<Const>(cache, forests::ScoreAndCount);
  const auto bound = program.Bind(forest);
  for (int i = 0; i < 100 && program.Stats().compiles == 0; ++i) bound(usual.data()).value();
  const std::uint64_t fallbacks = program.Stats().fallbacks;
  for (int i = 0; i < 300; ++i) bound(usual.data()).value();
  CHECK(program.Stats().compiles == 1);
  CHECK(program.Stats().fallbacks == fallbacks);
}

TEST_CASE_FIXTURE(LargeForest, "a second process needs no compile for the same paths") {
  forest.resize(kTreesWithGuards);
  const TemporaryDirectory folder;
  for (const std::uint64_t compiles : {2U, 0U}) {
    auto cache = SmallCache({.store = std::make_shared<hotforge::DirectoryStore>(folder.path())});
    const auto constant = DefineIn<Const>(cache);
    const auto bound = constant.Bind(forest);
    Heat(cache, [&](const double* row) { return bound(row).value(); });
    CHECK(constant.Stats().compiles == compiles);
    CHECK(UnfoldedStepsOf([&] { bound(usual.data()).value(); }) == 0);

    // A stored outline has its profile, so that need not even be taken again.
    const auto stable = DefineIn<Stable>(cache);
    if (compiles != 0) Heat(cache, [&](const double* row) { return stable(forest, row).value(); });
    CHECK(UnfoldedStepsOf([&] { stable(forest, usual.data()).value(); }) == 0);
    CHECK(stable.Stats().compiles == compiles);
  }
}

}  // namespace
}  // namespace test::profiles

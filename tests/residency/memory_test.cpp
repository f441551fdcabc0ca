#include <map>
#include <random>
#include <set>
#include <thread>

#include "fake.hpp"

namespace test {
namespace {

TEST_CASE("both budgets hold after every call, and evicted code is unloaded") {
  Rig rig;
  SUBCASE("entries") { rig.options.max_entries = 8; }
  SUBCASE("bytes") { rig.options.max_bytes = std::size_t{8} * (4096 + 16); }
  Cache cache(rig.backend, hotforge::Strict{}, rig.options);
  const std::array programs{cache.Define<Echo>("a", EchoSource()), cache.Define<Echo>("b", EchoSource())};
  for (int n = 0; n < 200; ++n) {
    CHECK(*programs.at(static_cast<std::size_t>(n % 2))(n) == n);
    CHECK(rig.backend.loaded() == std::min(n + 1, 8));
  }
  CHECK(cache.Stats().entries == 8);
  CHECK(programs[0].Stats().evictions + programs[1].Stats().evictions == 192);
}

TEST_CASE("eviction spares the frequent, the costly and the small") {
  Rig rig;
  rig.options.max_entries = 4;
  Cache cache(rig.backend, hotforge::Strict{}, rig.options);
  FakeBackend::Source source = EchoSource([&](int n) {
    rig.clock->Advance(n == 2 ? 100s : 1s);
    return absl::OkStatus();
  });
  source.size = [](const Specialization& spec) { return spec.Constant<int>(0) == 3 ? 100U : 100'000U; };
  const auto echo = cache.Define<Echo>("echo", source);
  for (int i = 0; i < 1000; ++i) echo(1).IgnoreError();
  for (int n = 2; n < 30; ++n) echo(n).IgnoreError();
  cache.ForbidCompiling();
  for (const int n : {1, 2, 3}) CHECK(echo(n).ok());
}

TEST_CASE("eviction spares the frequent in a cache that is too large to sample as usual") {
  constexpr int kEntries = 9000;
  constexpr int kHot = 1000;
  const Rig rig;
  hotforge::Options options = rig.options;
  options.max_entries = kEntries;
  Cache cache(rig.backend, hotforge::Strict{}, options);
  const auto echo = cache.Define<Echo>("echo", EchoSource());
  const auto call_hot_keys = [&] {
    for (int n = 0; n < kHot; ++n) echo(n).IgnoreError();
  };
  for (int round = 0; round < 200; ++round) call_hot_keys();
  for (int n = kHot; n < 3 * kEntries; ++n) echo(n).IgnoreError();
  const std::int64_t compiles = rig.backend.compiles();
  call_hot_keys();
  CHECK(cache.Stats().entries == kEntries);
  CHECK(rig.backend.compiles() - compiles < kHot / 100);
}

TEST_CASE("a new working set displaces one that was hot and is now idle") {
  Rig rig;
  rig.options.max_entries = 8;
  Cache cache(rig.backend, hotforge::Strict{}, rig.options);
  const auto echo = cache.Define<Echo>("echo", EchoSource());
  for (int i = 0; i < 100'000; ++i) echo(i % 8).IgnoreError();
  for (int i = 0; i < 100'000; ++i) echo(100 + i % 6).IgnoreError();
  CHECK(rig.backend.compiles() <= 8 + 3 * 6);
}

TEST_CASE("an entry larger than the budget runs, is not kept, and displaces nothing") {
  Rig rig;
  rig.options.max_bytes = 10'000;
  Cache cache(rig.backend, hotforge::Strict{}, rig.options);
  FakeBackend::Source source = EchoSource();
  source.size = [](const Specialization& spec) { return static_cast<std::size_t>(spec.Constant<int>(0)); };
  const auto echo = cache.Define<Echo>("echo", source);
  for (const int n : {100, 20'000, 20'000, 100}) CHECK(*echo(n) == n);
  CHECK(cache.Stats().hits == 1);
  CHECK(rig.backend.loaded() == 1);
  REQUIRE(rig.warnings->Get().size() == 1);
  CHECK_SAYS(rig.warnings->Get()[0], "raise max_bytes");
}

TEST_CASE("a budget of nothing still answers every call") {
  Cache cache(FakeBackend{}, hotforge::Strict{}, {.max_entries = 0, .max_failures = 0});
  const auto echo = cache.Define<Echo>(
      "echo", EchoSource([](int n) { return n == 0 ? absl::InternalError("zero") : absl::OkStatus(); }));
  CHECK(*echo(1) == 1);
  CHECK_SAYS(echo(0).status(), "zero");
  CHECK(cache.backend().loaded() == 0);
}

TEST_CASE("only the latest failures are remembered, and only so many are warned of") {
  Rig rig;
  rig.options.max_failures = 4;
  Cache cache(rig.backend, hotforge::Strict{}, rig.options);
  const auto echo =
      cache.Define<Echo>("echo", EchoSource([](int n) { return absl::InternalError(std::to_string(n)); }), Negated);
  for (int n = 0; n < 100; ++n) echo(n).IgnoreError();
  echo(96).IgnoreError();
  CHECK(rig.backend.compiles() == 100);
  echo(95).IgnoreError();
  CHECK(rig.backend.compiles() == 101);
  CHECK(rig.warnings->Get().size() == 16);
}

TEST_CASE("thousands of kernels pass through room for 8 while a thread is inside an evicted one") {
  Gate gate;
  Cache cache(FakeBackend{}, hotforge::Strict{}, {.max_entries = 8});
  FakeBackend::Source source = EchoSource();
  source.on_call = [&, main = std::this_thread::get_id()] {
    if (std::this_thread::get_id() != main) gate.Pass();
  };
  source.size = [](const Specialization& spec) { return spec.Constant<int>(0) == 0 ? 100'000'000U : 1U; };
  const auto echo = cache.Define<Echo>("echo", source);
  REQUIRE(echo.Get(0).ok());
  {
    const std::jthread inside([&] { CHECK(*echo(0) == 0); });
    gate.AwaitArrivals(1);
    for (int n = 1; n < 3000; ++n) echo(n).IgnoreError();
    CHECK(cache.backend().loaded() == 9);
    gate.Open();
  }
  CHECK(cache.backend().loaded() == 8);
}

TEST_CASE("dropping a program releases its entries and queued builds, and keeps its counts") {
  const Rig rig;
  Cache cache(rig.backend, hotforge::Async{}, rig.options);
  {
    const auto echo = cache.Define<Echo>("echo", EchoSource(), Negated);
    REQUIRE(echo.Get(1).ok());
    CHECK((*echo(1) == 1 && *echo(2) == -2));
  }
  rig.executor->RunAll();
  CHECK(rig.backend.loaded() == 0);
  CHECK(cache.Stats() == hotforge::Stats{.hits = 1, .fallbacks = 1, .compiles = 1});
  CHECK(cache.StatsByProgram().empty());
}

TEST_CASE("a build that ends after its program was dropped leaves nothing behind") {
  Gate gate;
  Cache cache(FakeBackend{}, hotforge::Async{});
  {
    const auto echo = cache.Define<Echo>("echo", GatedSource(gate), Negated);
    CHECK(*echo(1) == -1);
    gate.AwaitArrivals(1);
  }
  gate.Open();
  cache.Drain();
  CHECK(cache.Stats().compiles == 1);
  CHECK(cache.Stats().entries == 0);
  CHECK(Eventually([&] { return cache.backend().loaded() == 0; }));
}

/// What `Async{Lazy{3, false}}` with a cap of 3 should do, written as plainly as possible.
struct Model {
  static bool Fails(int n) { return n % 7 == 0; }

  std::int64_t Call(int n) {
    if (ready.contains(n)) {
      ++stats.hits;
      return n;
    }
    if (!failed.contains(n) && ++requests[n] >= 3 && queued.size() < 3) queued.insert(n);
    ++stats.fallbacks;
    return -n;
  }

  void Build(int n) {
    queued.erase(n);
    (Fails(n) ? failed : ready).insert(n);
    ++(Fails(n) ? stats.failures : stats.compiles);
    if (!Fails(n)) requests.erase(n);
  }

  bool Get(int n) {
    if (ready.contains(n)) ++stats.hits;
    if (!ready.contains(n) && !failed.contains(n)) Build(n);
    return !Fails(n);
  }

  void Drain() {
    while (!queued.empty()) Build(*queued.begin());
  }

  std::set<int> ready, failed, queued;
  std::map<int, int> requests;
  hotforge::Stats stats;
};

TEST_CASE("seeded random operations agree with a simple model") {
  for (unsigned seed = 1; seed <= 20; ++seed) {
    CAPTURE(seed);
    const Rig rig;
    Cache cache(rig.backend, hotforge::Async{hotforge::Lazy{3, false}, 3U}, rig.options);
    const auto echo = cache.Define<Echo>(
        "echo", EchoSource([](int n) { return Model::Fails(n) ? absl::InternalError("no") : absl::OkStatus(); }),
        Negated);
    Model model;
    std::mt19937 random(seed);
    for (int step = 0; step < 2000; ++step) {
      const auto action = random() % 100;
      const int n = 1 + static_cast<int>(random() % 60);
      if (action < 85) {
        REQUIRE(*echo(n) == model.Call(n));
      } else if (action < 92) {
        REQUIRE(echo.Get(n).ok() == model.Get(n));
      } else if (action < 99) {
        action % 2 == 0 ? rig.executor->RunAll() : cache.Drain();
        model.Drain();
      } else {
        cache.Clear();
        model.ready = model.failed = model.queued = {};
      }
      model.stats.entries = model.ready.size();
      model.stats.bytes = model.ready.size() * (4096 + 16);
      REQUIRE(cache.Stats() == model.stats);
      REQUIRE(rig.backend.loaded() == std::ssize(model.ready));
    }
  }
}

}  // namespace
}  // namespace test

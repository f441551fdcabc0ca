#include <map>
#include <random>
#include <set>
#include <thread>

#include "memory_store.hpp"
#include "tuning_support.hpp"

namespace test::tuning {
namespace {

/// Returns the tile that ran, and the fallback returns its negative.
using Tiled = absl::StatusOr<int>(Const<int>, Tuned<int, 4, 16, 64>);
using TiledBackend = ScriptedBackend<absl::StatusOr<int>(int, int)>;
using TiledProgram = hotforge::Program<TiledBackend, Tiled>;

struct Tiles : Rig {
  Tiles() { options.observer = log; }

  TiledBackend::Source Source() {
    return {.run = [this](const Specialization& spec, int size, int tile) -> absl::StatusOr<int> {
              CHECK(spec.Constant<int>(1) == tile);
              ++runs[tile];
              clock->Advance(time_of(size, tile));
              if (absl::Status status = launch(tile); !status.ok()) return status;
              return tile;
            },
            .build =
                [this](const Specialization& spec) {
                  clock->Advance(30ms);
                  return build(spec.Constant<int>(1));
                },
            .text = text};
  }

  template <hotforge::FunctionType F = Tiled, hotforge::Policy P = hotforge::Strict>
  auto Define(P policy = {}, hotforge::ProgramOptions program_options = {}) {
    auto cache = std::make_shared<Cache<TiledBackend, P>>(TiledBackend(), policy, options);
    caches.push_back(cache);
    const auto fallback = [this](int /*size*/, int tile) -> absl::StatusOr<int> {
      clock->Advance(fallback_time);
      return -tile;
    };
    return has_fallback ? cache->template Define<F>("f", Source(), fallback, program_options)
                        : cache->template Define<F>("f", Source(), program_options);
  }

  /// Returns the last result.
  int Call(const auto& program, int calls, int size = 1, int tile = 4) {
    int last = 0;
    for (int i = 0; i < calls; ++i, executor->RunAll()) last = program(size, tile).value_or(0);
    return last;
  }

  static std::function<absl::Status(int)> FailFor(std::set<int> tiles,
                                                  absl::StatusCode code = absl::StatusCode::kInternal) {
    return [=](int tile) { return tiles.contains(tile) ? absl::Status(code, "no room") : absl::OkStatus(); };
  }

  std::function<Duration(int, int)> time_of = [](int size, int tile) {
    return tile == (size == 1 ? 16 : 64) ? 10ms : 100ms;
  };
  std::function<absl::Status(int)> build = FailFor({});
  std::function<absl::Status(int)> launch = FailFor({});
  Duration fallback_time = 2ms;
  bool has_fallback = true;
  std::string text;
  std::map<int, int> runs;
  std::shared_ptr<TrialLog> log = std::make_shared<TrialLog>();
  std::vector<std::shared_ptr<void>> caches;
};

TEST_CASE_FIXTURE(Tiles, "each signature settles on its fastest value, and no call runs twice") {
  const TiledProgram program = Define();
  CHECK(program(1, 64).value() == 64);
  CHECK(Call(program, 39, 1, 64) == 16);
  CHECK(log->lines ==
        std::vector<std::string>{"f(1, 64) won", "f(1, 4) lost against f(1, 64)", "f(1, 16) won against f(1, 64)"});
  CHECK(log->times.back() == std::pair<Duration, Duration>(10ms, 100ms));
  CHECK(Call(program, 40, 2) == 64);
  CHECK(runs[4] + runs[16] + runs[64] == 80);
  const hotforge::Stats stats = program.Stats();
  CHECK((stats.compiles == 6 && stats.entries == 2 && stats.fallbacks == 0 && stats.hits == 78));

  runs.clear();
  for (const int tile : {4, 16, 64, 5}) CHECK(Call(program, 100, 1, tile) == 16);
  CHECK(runs == std::map<int, int>{{16, 400}});
}

TEST_CASE_FIXTURE(Tiles, "a value that is not listed goes only to the fallback") {
  const TiledProgram program = Define(hotforge::Async{});
  CHECK(Call(program, 1, 1, 5) == -5);
  CHECK(Call(program, 1, 1, 5) == 4);
  CHECK(Call(program, 50, 1, 5) == 16);
}

TEST_CASE_FIXTURE(Tiles, "a lease has the best code so far, whatever value it is given") {
  const TiledProgram program = Define();
  const TiledProgram::Lease early = program.Get(1, 64).value();
  Call(program, 50);
  CHECK(early(1, 4).value() == 64);
  CHECK(program.Get(1, 4).value()(1, 64).value() == 16);
  CHECK(program.TryGet(1, 64).lease()(1, 4).value() == 16);
  const std::array specs{program.Specialize(1, 64).value()};
  CHECK_OK(program.WarmUp(specs));
  CHECK(program.Stats().compiles == 3);
}

TEST_CASE_FIXTURE(Tiles, "a small gain is found among calls that differ in work, repeat a pattern or are interrupted") {
  for (unsigned seed = 0; seed < 12; ++seed) {
    std::mt19937 random(seed);
    unsigned call = 0;
    time_of = [&](int /*size*/, int tile) {
      const Duration work = seed % 2 == 0 ? (++call % 2 == 0 ? 1us : 9us) : 4us + Duration(random() % 2000);
      return work * (tile == 16 ? 10 : 12) / 10 + Duration(random() % 50) + (random() % 20 == 0 ? 20us : 0us);
    };
    CHECK_MESSAGE(Call(Define(), 6000) == 16, "seed ", seed);
  }
}

TEST_CASE_FIXTURE(Tiles, "a candidate whose build fails drops out") {
  for (const bool in_background : {false, true}) {
    for (const auto& [failing, winner] : {std::pair<std::set<int>, int>{{4}, 16}, {{64}, 16}, {{4, 16}, 64}}) {
      has_fallback = in_background;
      build = FailFor(failing);
      const TiledProgram program = in_background ? Define(hotforge::Async{}) : Define();
      for (int call = 0; call < 40; ++call) CHECK(Call(program, 1) != 0);
      CHECK(Call(program, 1) == winner);
      CHECK((program.Stats().failures == failing.size() && program.Stats().entries == 1));
    }
  }
  CHECK(log->lines.front() == "f(1, 4) failed");
  CHECK_SAYS(warnings->Get().front(), "f(1, 4): no room; other Tuned values are used instead");
}

TEST_CASE_FIXTURE(Tiles, "if no candidate builds, that is an ordinary failure") {
  has_fallback = false;
  build = FailFor({4, 16, 64}, absl::StatusCode::kUnavailable);
  const TiledProgram program = Define();
  for (int call = 0; call < 3; ++call) CHECK_SAYS(program(1, 4).status(), "no room");
  CHECK(program.Stats().failures == 3);
  build = FailFor({});
  clock->Advance(1s);
  CHECK(Call(program, 40) == 16);
}

TEST_CASE_FIXTURE(Tiles, "a candidate whose first call fails or throws drops out, however quick that was") {
  has_fallback = false;
  time_of = [](int /*size*/, int tile) { return tile * 10ms; };
  launch = FailFor({4});
  CHECK(Call(Define(), 40) == 16);
  CHECK(runs[4] == 1);

  launch = [](int tile) { return tile == 4 ? throw std::runtime_error("no room") : absl::OkStatus(); };
  const TiledProgram program = Define();
  CHECK(program(1, 64).value() == 64);
  CHECK_THROWS_AS(Call(program, 2), std::runtime_error);
  CHECK(Call(program, 40) == 16);
  CHECK(runs[4] == 2);

  launch = FailFor({4});
  const TiledProgram leased = Define();
  Call(leased, 1);
  Call(leased, 1);
  CHECK(leased.Get(1, 4).value()(1, 4).value() == 16);
}

TEST_CASE_FIXTURE(Tiles, "calls that fail with every candidate do not spoil the signature") {
  launch = FailFor({4, 16, 64});
  const TiledProgram with_fallback = Define();
  CHECK(Call(with_fallback, 10) == -4);

  has_fallback = false;
  const TiledProgram program = Define();
  CHECK(Call(program, 3) == 0);
  launch = FailFor({64});
  CHECK(Call(program, 100) == 16);

  launch = FailFor({4, 16, 64});
  const TiledProgram hopeless = Define();
  CHECK(Call(hopeless, 200) == 0);
  CHECK((hopeless.Stats().compiles == 6 && hopeless.Stats().entries == 1));
}

TEST_CASE_FIXTURE(Tiles, "a passing error in any candidate's build is tried again, ever more seldom") {
  has_fallback = false;
  build = [](int tile) { return tile == 4 ? absl::UnavailableError("away") : absl::InternalError("no room"); };
  const TiledProgram program = Define();
  for (int i = 0; i < 600; ++i, clock->Advance(100ms)) Call(program, 1);
  CHECK((program.Stats().failures > 3 && program.Stats().failures <= 33));
  build = FailFor({16, 64});
  clock->Advance(2min);
  CHECK(Call(program, 1) == 4);
}

TEST_CASE_FIXTURE(Tiles, "while compiling is forbidden, any stored candidate serves") {
  options.store = std::make_shared<MemoryStore>();
  const TiledProgram warming = Define();
  CHECK_OK(warming.WarmUp(std::array{warming.Specialize(1, 64).value()}));
  Cache cache(TiledBackend(), {}, options);
  cache.ForbidCompiling();
  const auto program = cache.Define<Tiled>("f", Source());
  CHECK(Call(program, 5) == 64);
  CHECK_SAYS(program(2, 4).status(), "compiling is forbidden");
}

TEST_CASE_FIXTURE(Tiles, "errors that any candidate gives now and then are ordinary results") {
  int call = 0;
  launch = [&](int /*tile*/) { return ++call % 3 == 0 ? absl::OutOfRangeError("overflow") : absl::OkStatus(); };
  const TiledProgram program = Define();
  Call(program, 400, 2);
  CHECK(program.Get(2, 4).value()(2, 4).value_or(64) == 64);
  CHECK(program.Stats().entries == 1);
}

TEST_CASE_FIXTURE(Tiles, "the winner is stored, and serves the next process from its first call") {
  const auto store = std::make_shared<MemoryStore>();
  options.store = store;
  Call(Define(hotforge::Async{}), 40);
  CHECK(store->records.size() == 4);
  for (const int tile : {4, 16, 64}) {
    const TiledProgram program = Define();
    CHECK(Call(program, 1, 1, tile) == 16);
    CHECK(Call(program, 40, 1, tile) == 16);
    CHECK((program.Stats().compiles == 0 && program.Stats().store_hits == 1 && program.Stats().entries == 1));
  }
  CHECK(Call(Define(hotforge::Async{}), 2) == 16);

  SUBCASE("another list or source is tuned again") {
    CHECK(Call(Define<absl::StatusOr<int>(Const<int>, Tuned<int, 4, 64, 16>)>(), 1) == 4);
    text = "edited";
    CHECK(Call(Define(), 1) == 4);
  }
  SUBCASE("a damaged winner is replaced") {
    for (auto& [identity, record] : store->records)
      record.artifact = identity.contains("candidates") ? "\3" : record.artifact;
    const TiledProgram program = Define();
    CHECK((Call(program, 40) == 16 && program.Stats().store_errors == 1));
    CHECK(Call(Define(), 1) == 16);
  }
  SUBCASE("a winner that no longer builds drops out") {
    std::erase_if(store->records, [](const auto& item) { return item.second.artifact == "f(1, 16)"; });
    build = FailFor({16});
    CHECK(Call(Define(), 1) == 4);
  }
}

TEST_CASE_FIXTURE(Tiles, "a search that may have missed a candidate is not stored") {
  const auto store = std::make_shared<MemoryStore>();
  options.store = store;
  SUBCASE("after a passing error") { build = FailFor({16}, absl::StatusCode::kUnavailable); }
  SUBCASE("after a failed call") { launch = FailFor({16}); }
  SUBCASE("after an eviction") { options.max_entries = 1; }
  const TiledProgram program = Define();
  CHECK(Call(program, 100) > 0);
  CHECK(program.Stats().compiles + program.Stats().failures == 3);
  for (const auto& [identity, record] : store->records) CHECK(!identity.contains("candidates"));
}

TEST_CASE_FIXTURE(Tiles, "BreakEven pays for each candidate's compile, and tries the fallback too") {
  fallback_time = 500us;
  time_of = [](int /*size*/, int tile) { return tile == 16 ? 100us : 1ms; };
  const TiledProgram program = Define(hotforge::BreakEven{});
  CHECK((Call(program, 100) == -4 && program.Stats().compiles == 1));
  CHECK(log->lines == std::vector<std::string>{"f(1, 4) lost"});
  CHECK((Call(program, 300) == 16 && program.Stats().compiles == 2));
  CHECK((Call(program, 1000) == 16 && program.Stats().compiles == 3));
}

TEST_CASE_FIXTURE(Tiles, "nothing is tried while compiling is forbidden, or if calls cannot be timed") {
  Cache cache(TiledBackend(), {}, options);
  const auto program = cache.Define<Tiled>("f", Source());
  Call(program, 1);
  cache.ForbidCompiling();
  CHECK((Call(program, 40) == 4 && program.Stats().compiles == 1));
  cache.ForbidCompiling(false);
  CHECK(Call(program, 40) == 16);
  CHECK(Call(Define(hotforge::Strict{}, {.time_calls = false}), 40) == 4);
}

TEST_CASE_FIXTURE(Tiles, "a widened variant is tuned like any other code") {
  time_of = [](int /*size*/, int tile) { return tile == 16 ? 10ms : 100ms; };
  const auto program = Define<hotforge::Widenable<Tiled>>(hotforge::Strict{}, {.widen_after = 0});
  for (int size = 100; size < 140; ++size) Call(program, 1, size);
  CHECK((Call(program, 1, 99) == 16 && program.Stats().compiles == 3));
}

TEST_CASE("several parameters combine, within a bound") {
  enum class Order : std::uint8_t { kRows, kColumns };
  Rig rig;
  Cache cache(ScriptedBackend<int(int, Order, double)>(), {}, rig.options);
  const auto only_together = [&](const Specialization& /*spec*/, int a, Order order, double /*scale*/) {
    rig.clock->Advance(a == 2 && order == Order::kColumns ? 10ms : a == 1 && order == Order::kRows ? 50ms : 200ms);
    return 10 * a + static_cast<int>(order);
  };
  const auto small = cache.Define<int(Tuned<int, 1, 2, 2>, Tuned<Order, Order::kRows, Order::kColumns>, double)>(
      "small", {only_together});
  for (int call = 0; call < 60; ++call) small(1, Order::kRows, 0).IgnoreError();
  CHECK((small(1, Order::kRows, 0).value() == 21 && small.Stats().compiles == 4));

  using Ten = Tuned<int, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9>;
  Cache large_cache(ScriptedBackend<int(int, int, int, int)>(), {}, rig.options);
  const auto bowl = [&](const Specialization& /*spec*/, int a, int b, int c, int d) {
    rig.clock->Advance(100ms * (1 + std::abs(a - 7) + std::abs(b - 2) + std::abs(c - 9) + std::abs(d - 5)));
    return 1000 * a + 100 * b + 10 * c + d;
  };
  const auto large = large_cache.Define<int(Ten, Ten, Ten, Ten)>("large", {bowl});
  for (int call = 0; call < 1500; ++call) large(0, 0, 0, 0).IgnoreError();
  CHECK((large(0, 0, 0, 0).value() == 7295 && large.Stats().compiles <= 64 && large.Stats().entries == 1));
}

TEST_CASE("threads tune together, through failures, evictions and clears, and each call runs once") {
  for (const std::size_t room : {3U, 100U}) {
    std::atomic<int> runs{0};
    std::atomic<int> wrong{0};
    Cache cache(TiledBackend(), hotforge::Async{hotforge::BreakEven{.compile_guess = 10us}},
                {.max_entries = room, .warn = nullptr});
    const auto run = [&](int size, int /*tile*/) -> absl::StatusOr<int> { return ++runs, size; };
    const TiledBackend::Source source{
        .run =
            [&](const Specialization& spec, int size, int tile) {
              wrong += spec.Constant<int>(0) != size || spec.Constant<int>(1) != tile;
              return run(size, tile);
            },
        .build =
            [](const Specialization& spec) { return Tiles::FailFor({spec.Constant<int>(0)})(spec.Constant<int>(1)); }};
    const std::array programs{cache.Define<Tiled>("waits", source), cache.Define<Tiled>("falls back", source, run)};
    constexpr int kCalls = 6000;
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (unsigned seed = 0; seed < 4; ++seed) {
      threads.emplace_back([&, seed] {
        std::mt19937 random(seed);
        for (int call = 0; call < kCalls; ++call) {
          const int size = 4 << (random() % 3);
          const int tile = 4 << (2 * (random() % 3));
          const TiledProgram& program = programs.at(random() % 2);
          wrong +=
              (call % 50 == 0 ? program.Get(size, tile).value()(size, tile) : program(size, tile)).value_or(0) != size;
          if (call % 2500 == 0) cache.Clear();
        }
      });
    }
    threads.clear();
    CHECK((runs == 4 * kCalls && wrong == 0));
  }
}

}  // namespace
}  // namespace test::tuning

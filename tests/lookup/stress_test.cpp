#include <hotforge/detail/host/fence.hpp>
#include <random>
#include <thread>

#include "fake.hpp"

namespace test {
namespace {

/// Threads call while others evict, clear and lease. Unloaded code answers wrongly, and sanitizers see it too.
template <hotforge::Policy P>
int WrongAnswers(P policy, std::chrono::milliseconds duration) {
  const FakeBackend backend;
  std::atomic<int> wrong = 0;
  std::atomic<std::uint64_t> calls = 0;
  {
    Cache cache(backend, policy, {.max_entries = 12, .workers = 2, .warn = nullptr});
    FakeBackend::Source source =
        EchoSource([](int n) { return n == 13 ? absl::AbortedError("13") : absl::OkStatus(); });
    source.on_call = [] {
      thread_local unsigned count = 0;
      if (++count % 64 == 0) std::this_thread::yield();  // So that threads are often caught inside.
    };
    const std::array programs{cache.template Define<Echo>("a", source, Negated),
                              cache.template Define<Echo>("b", source, Negated)};
    const auto deadline = std::chrono::steady_clock::now() + duration;
    const auto work = [&](unsigned seed) {
      std::minstd_rand random(seed);
      for (int i = 0; i < 2000; ++i) {
        const EchoProgram& echo = programs.at(random() % 2);
        const int n = 1 + static_cast<int>(random() % (random() % 8 == 0 ? 40 : 5));
        const auto action = random() % 500;
        if (action == 0) cache.Clear();
        if (action == 1) cache.Drain();
        if (action == 2) static_cast<void>(cache.Stats());
        if (action == 3) wrong += std::abs(*cache.template Define<Echo>("brief", source, Negated)(n)) == n ? 0 : 1;
        if (action < 10 && n != 13) wrong += (*echo.Get(n))(n) == n ? 0 : 1;
        const std::int64_t answer = *echo(n);
        wrong += answer == n || answer == -n ? 0 : 1;
        ++calls;
      }
    };
    OnThreads(6, [&](int thread) {
      // Threads come and go too.
      for (unsigned seed = 1; std::chrono::steady_clock::now() < deadline; ++seed) {
        std::jthread(work, 6 * seed + static_cast<unsigned>(thread)).join();
      }
    });
    cache.Drain();
    const hotforge::Stats stats = cache.Stats();
    if (stats.hits == 0 || stats.evictions == 0 || stats.hits + stats.fallbacks > 2 * calls) ++wrong;
    if (!Eventually([&] { return backend.loaded() == static_cast<std::int64_t>(stats.entries); })) ++wrong;
  }
  return wrong + static_cast<int>(backend.loaded());
}

TEST_CASE("no call runs unloaded code or another key's, under each policy") {
  CHECK(WrongAnswers(hotforge::Strict{}, 3s) == 0);
  CHECK(WrongAnswers(hotforge::Async{hotforge::Lazy{}}, 3s) == 0);
}

TEST_CASE("the same holds where membarrier is not allowed" * doctest::skip(hotforge::detail::kThreadSanitizer)) {
  const ChildResult child = InChild([] {
    if (!FailSystemCall(SYS_membarrier, ENOSYS)) return 2;
    return !hotforge::detail::EnableProcessFence() && WrongAnswers(hotforge::Strict{}, 2s) == 0 ? 0 : 1;
  });
  CHECK(child.exit_code == 0);
}

TEST_CASE("a resident entry is always found while the table around it grows and shrinks") {
  Cache cache(FakeBackend{}, hotforge::Lazy{.threshold = UINT64_MAX, .compile_first_call = false},
              {.max_failures = 200, .warn = nullptr});
  const auto source = EchoSource([](int n) { return n > 50 ? absl::InternalError("filler") : absl::OkStatus(); });
  for (int round = 0; round < 40; ++round) {
    const auto echo = cache.Define<Echo>("echo", source, Negated);
    // Fillers first, so that residents lie behind them and move when they go.
    for (int n = 51; n < 100; ++n) echo.Get(1000 * round + n).IgnoreError();
    for (int n = 1; n <= 50; ++n) REQUIRE(echo.Get(n).ok());
    std::atomic<bool> done = false;
    OnThreads(2, [&](int thread) {
      for (int n = 100; thread == 0 && n < 1000; ++n) echo.Get(n).IgnoreError();
      if (thread == 0) done = true;
      for (int i = 0; !done; ++i) echo(1 + i % 50).IgnoreError();
    });
  }
  CHECK(cache.Stats().fallbacks == 0);
}

TEST_CASE("counts are exact once threads are quiet") {
  Cache cache(FakeBackend{}, hotforge::Lazy{.threshold = UINT64_MAX, .compile_first_call = false});
  const auto echo = cache.Define<Echo>("echo", EchoSource(), Negated);
  REQUIRE(echo.Get(0).ok());
  OnThreads(8, [&](int) {
    for (int i = 0; i < 100'000; ++i) echo(i % 2).IgnoreError();
  });
  CHECK(cache.Stats().hits == 400'000);
  CHECK(cache.Stats().fallbacks == 400'000);
}

TEST_CASE("a fork at any moment leaves the child able to call" * doctest::skip(hotforge::detail::kThreadSanitizer)) {
  Cache cache(FakeBackend{}, hotforge::Async{}, {.max_entries = 4, .slow_compile = {}});
  const auto echo = cache.Define<Echo>("echo", EchoSource(), Negated);
  const std::jthread busy([&](const std::stop_token& stop) {
    for (int i = 0; !stop.stop_requested(); ++i)
      i % 4 == 0 ? echo.Get(i % 50).IgnoreError() : echo(i % 50).IgnoreError();
  });
  for (int i = 0; i < 200; ++i) {
    const ChildResult child = InChild([&] {
      for (int n = 0; n < 50; ++n) {
        const auto lease = echo.Get(n);
        if (lease.ok() ? (*lease)(n) != n : !absl::IsFailedPrecondition(lease.status())) return 1;
      }
      cache.Drain();
      cache.Clear();
      return 0;
    });
    REQUIRE(child.exit_code == 0);
  }
}

TEST_CASE("threads widen, earn exact code, evict and clear at once, and each call gets code that fits it") {
  using Declared = hotforge::Widenable<std::int64_t(hotforge::Shaped<float, 2>)>;
  const auto code_for = [](std::int64_t rows, std::int64_t columns) { return 1000 * (rows + 1) + columns + 1; };
  for (int round = 0; round < 10; ++round) {
    Cache cache(FakeBackend(), hotforge::Async{hotforge::BreakEven{}}, {.max_entries = 6});
    const auto program = cache.Define<Declared>("f", {.compile = [&](const Specialization& spec) {
                                                  return code_for(spec.KnownExtents(0)[0], spec.KnownExtents(0)[1]);
                                                }});
    std::atomic<int> wrong = 0;
    OnThreads(4, [&](int thread) {
      hotforge::detail::Random random(static_cast<std::uint64_t>(4 * round + thread));
      for (int i = 0; i < 5000; ++i) {
        const std::int64_t rows = random.Below(i < 2500 ? 2 : 20);
        const std::int64_t columns = random.Below(50);
        const std::int64_t code = program({nullptr, {rows, columns}}).value_or(-1);
        const std::array fitting{code_for(rows, columns), code_for(rows, -1), code_for(-1, columns), code_for(-1, -1)};
        wrong += std::ranges::count(fitting, code) == 0 ? 1 : 0;
        if (i % 100 == 0) program.ReportCost(1s, {nullptr, {rows, columns}});
        if (i % 1000 == 999) cache.Clear();
      }
    });
    CHECK(wrong == 0);
    CHECK(program.Stats().widened_hits > 0);
  }
}

}  // namespace
}  // namespace test

#include <algorithm>
#include <deque>
#include <optional>
#include <random>
#include <thread>

#include "fake.hpp"
#include "fiber.hpp"

namespace test {
namespace {

/// Its code suspends the caller, and then answers with its key if it is still loaded.
FakeBackend::Source SuspendingSource() {
  FakeBackend::Source source = EchoSource();
  source.on_call = Fiber::Suspend;
  return source;
}

/// Its compile suspends the caller.
FakeBackend::Source SuspendingCompile() {
  return EchoSource([](int) {
    Fiber::Suspend();
    return absl::OkStatus();
  });
}

TEST_CASE("suspended calls keep their own code, in every order of resuming") {
  std::array order{0U, 1U, 2U, 3U};
  do {
    Cache cache(FakeBackend{}, hotforge::Lazy{.threshold = 2}, {.max_entries = 1});
    const auto echo =
        cache.Define<Echo>("echo", SuspendingSource(), [](int n) { return Fiber::Suspend(), Negated(n); });
    // These are a compile, a hit, a fallback, and another key's compile.
    const std::array keys{3, 3, 4, 4};
    std::array<std::int64_t, 4> answers{};
    std::deque<Fiber> calls;
    for (std::size_t i = 0; i < keys.size(); ++i) calls.emplace_back([&, i] { answers[i] = *echo(keys[i]); }).Resume();
    for (const unsigned i : order) {
      calls[i].Resume();
      REQUIRE(echo.Get(10 + static_cast<int>(i)).ok());
      cache.Clear();
    }
    CHECK((answers == std::array<std::int64_t, 4>{3, 3, -4, 4}));
    CHECK(cache.backend().loaded() == 0);
  } while (std::ranges::next_permutation(order).found);
}

TEST_CASE("a call can be resumed on another thread after its own has ended") {
  Cache<FakeBackend> cache;
  const auto echo = cache.Define<Echo>("echo", SuspendingSource());
  REQUIRE(echo.Get(1).ok());
  std::int64_t answer = 0;
  Fiber call([&] { answer = *echo(1); });
  OnThreads(1, [&](int) { call.Resume(); });
  // Later threads get the same id, and must not get the suspended call's Reader.
  for (int round = 0; round < 3; ++round) OnThreads(2, [&](int) { CHECK(*echo(2) == 2); });
  cache.Clear();
  CHECK(cache.backend().loaded() == 1);
  OnThreads(1, [&](int) { call.Resume(); });
  CHECK(answer == 1);
  CHECK(cache.backend().loaded() == 0);
}

TEST_CASE("hundreds of calls can be suspended in one program, in variants too") {
  Cache cache(FakeBackend{}, hotforge::Strict{}, {.max_entries = 3});
  const auto echo = cache.Define<Echo>("echo", SuspendingSource());
  const auto wide = cache.Define<hotforge::Widenable<Echo>>(
      "wide", {.compile = [](const Specialization&) { return 7; }, .on_call = Fiber::Suspend}, {.widen_after = 0});
  int wrong = 0;
  std::deque<Fiber> calls;
  for (int n = 0; n < 300; ++n) {
    calls.emplace_back([&, n] { wrong += (n % 2 == 0 ? *echo(n % 40) == n % 40 : *wide(n) == 7) ? 0 : 1; }).Resume();
    if (n % 50 == 0) cache.Clear();
  }
  for (Fiber& call : calls) call.Resume();
  cache.Clear();
  CHECK(wrong == 0);
  CHECK(cache.backend().loaded() == 0);
}

TEST_CASE("a call does not wait for a build that is suspended on its own thread") {
  Cache<FakeBackend> cache;
  const auto echo = cache.Define<Echo>("echo", SuspendingCompile());
  std::array<std::int64_t, 2> answers{};
  Fiber first([&] { answers[0] = echo(5).value_or(-1); });
  Fiber second([&] { answers[1] = echo(5).value_or(-1); });
  first.Resume();
  second.Resume();
  SUBCASE("the first finishes first") { first.Resume(); }
  SUBCASE("the second finishes first") { second.Resume(); }
  SUBCASE("a third call finishes first") { CHECK(*echo(5) == 5); }
  SUBCASE("Drain finishes the build") { cache.Drain(); }
  CHECK(cache.Stats().entries == 1);
  for (Fiber* call : {&first, &second}) {
    if (!call->ended()) call->Resume();
  }
  CHECK((answers[0] == 5 && answers[1] == 5));
  CHECK(cache.Stats().entries == 1);
  CHECK(cache.backend().loaded() == 1);
}

TEST_CASE("a call does not wait for ever for a build that is suspended on a thread that has ended") {
  Cache<FakeBackend> cache;
  const auto echo = cache.Define<Echo>("echo", SuspendingCompile());
  Fiber call([&] { CHECK(*echo(5) == 5); });
  OnThreads(1, [&](int) { call.Resume(); });
  CHECK(*echo(5) == 5);
  call.Resume();
  CHECK(call.ended());
}

TEST_CASE("on a fiber too, a compile that asks for its own key gets an error") {
  Cache<FakeBackend> cache;
  std::optional<EchoProgram> echo;
  echo = cache.Define<Echo>("echo", EchoSource([&](int n) { return (*echo)(3 - n).status(); }));
  absl::Status status;
  Fiber([&] { status = (*echo)(1).status(); }).Resume();
  CHECK_SAYS(status, "break the cycle");
  CHECK(cache.backend().compiles() == 2);
}

TEST_CASE("a compile gets a large stack when its caller's is small, and stays on the caller's thread") {
  Cache<FakeBackend> cache;
  std::thread::id compiled_on;
  const auto echo =
      cache.Define<Echo>("echo", EchoSource([&](int n) {
                           std::array<char, 1 << 20> large;
                           asm volatile("" : : "r"(std::memset(large.data(), n, large.size())) : "memory");
                           compiled_on = std::this_thread::get_id();
                           if (n == 2) throw std::runtime_error("thrown on the large stack");
                           return absl::OkStatus();
                         }));
  absl::StatusOr<std::int64_t> answer;
  absl::Status failure;
  Fiber([&] { answer = echo(1), failure = echo(2).status(); }, 32 << 10).Resume();
  CHECK(*answer == 1);
  CHECK_SAYS(failure, "thrown on the large stack");
  CHECK(compiled_on == std::this_thread::get_id());
}

}  // namespace
}  // namespace test

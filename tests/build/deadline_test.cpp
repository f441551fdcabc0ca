#include <optional>
#include <thread>

#include "fake.hpp"
#include "memory_store.hpp"

namespace test {
namespace {

constexpr std::chrono::steady_clock::time_point kLongAgo = std::chrono::steady_clock::time_point::min();
auto InAnHour() { return std::chrono::steady_clock::now() + 1h; }

TEST_CASE("GetUntil gives up at its deadline, and its build goes on") {
  Gate gate;
  Cache<FakeBackend> cache;
  const auto echo = cache.Define<Echo>("echo", GatedSource(gate), Negated);
  const auto deadline = std::chrono::steady_clock::now() + 5ms;
  const absl::Status late = echo.GetUntil(deadline, 7).status();
  CHECK(std::chrono::steady_clock::now() >= deadline);
  CHECK(absl::IsDeadlineExceeded(late));
  CHECK_SAYS(late, "echo(7): its code was not ready by the deadline");
  gate.Open();
  CHECK(echo.GetUntil(InAnHour(), 7).value()(7) == 7);
  CHECK(echo.GetUntil(kLongAgo, 7).value()(7) == 7);
  CHECK(cache.Stats().compiles == 1);
  CHECK(cache.Stats().failures == 0);
}

TEST_CASE("GetUntil never compiles on the calling thread, and queues one build however often it gives up") {
  const Rig rig;
  Cache cache(rig.backend, rig.options);
  const auto echo = cache.Define<Echo>("echo", EchoSource());
  for (int i = 0; i < 3; ++i) CHECK(absl::IsDeadlineExceeded(echo.GetUntil(kLongAgo, 1).status()));
  CHECK(rig.backend.compiles() == 0);
  CHECK(rig.executor->queued() == 1);
  CHECK(echo(1).value() == 1);  // A call with no deadline takes the build over.
  rig.executor->RunAll();
  CHECK(rig.backend.compiles() == 1);
}

TEST_CASE("GetUntil joins a build that another caller is running") {
  Gate gate;
  Cache<FakeBackend> cache;
  const auto echo = cache.Define<Echo>("echo", GatedSource(gate));
  const std::jthread first([&] { CHECK(echo(1).value() == 1); });
  gate.AwaitArrivals(1);
  CHECK(absl::IsDeadlineExceeded(echo.GetUntil(kLongAgo, 1).status()));
  gate.Open();
  CHECK(echo.GetUntil(InAnHour(), 1).ok());
  CHECK(cache.backend().compiles() == 1);
}

TEST_CASE("GetUntil returns the errors that Get does") {
  Cache<FakeBackend> cache;
  const auto failing = cache.Define<Echo>("echo", EchoSource([](int) { return absl::InternalError("no good"); }));
  CHECK_SAYS(failing.GetUntil(InAnHour(), 1).status(), "no good");
  CHECK_SAYS(failing.GetUntil(kLongAgo, 1).status(), "no good");
  const auto shaped = cache.Define<std::int64_t(hotforge::Shaped<float, 1>)>("shaped", {});
  CHECK_SAYS(shaped.GetUntil(InAnHour(), {nullptr, {-1}}).status(), "negative extent");
}

TEST_CASE("GetUntil does not wait for its deadline when its build is waiting for it") {
  Cache<FakeBackend> cache;
  std::optional<EchoProgram> echo;
  echo = cache.Define<Echo>("echo", EchoSource([&](int n) { return echo->GetUntil(InAnHour(), n).status(); }));
  CHECK_SAYS(echo->GetUntil(InAnHour(), 1).status(), "break the cycle");
  cache.Drain();
}

TEST_CASE("GetUntil inside a build on the only worker does not wait for a distant deadline") {
  Cache cache(FakeBackend{}, {.workers = 1});
  const auto inner = cache.Define<Echo>("inner", EchoSource());
  const auto outer =
      cache.Define<Echo>("outer", EchoSource([&](int n) { return inner.GetUntil(InAnHour(), n).status(); }));
  CHECK(outer.GetUntil(InAnHour(), 1).ok());
  cache.Drain();
  CHECK(cache.Stats().compiles == 2);
}

TEST_CASE("GetUntil loads stored code while compiling is forbidden") {
  const hotforge::Options options{.store = std::make_shared<MemoryStore>()};
  CHECK(Cache(FakeBackend{}, options).Define<Echo>("echo", EchoSource())(1).ok());
  Cache cache(FakeBackend{}, options);
  cache.ForbidCompiling();
  const auto echo = cache.Define<Echo>("echo", EchoSource());
  CHECK(echo.GetUntil(InAnHour(), 1).value()(1) == 1);
  CHECK_SAYS(echo.GetUntil(InAnHour(), 2).status(), "compiling is forbidden");
  CHECK(cache.backend().compiles() == 0);
}

TEST_CASE("GetUntil fails at once when nothing can run its build") {
  struct DropsTasks : hotforge::Executor {
    void Submit(std::function<void()> /*task*/) override {}
  };
  Cache cache(FakeBackend{}, {.executor = std::make_shared<DropsTasks>()});
  CHECK(absl::IsUnavailable(cache.Define<Echo>("echo", EchoSource()).GetUntil(InAnHour(), 1).status()));

  const auto orphan = Cache<FakeBackend>().Define<Echo>("echo", EchoSource());
  CHECK_SAYS(orphan.GetUntil(InAnHour(), 1).status(), "or use Get");
  CHECK(orphan.Get(1).ok());
  CHECK(orphan.GetUntil(InAnHour(), 1).ok());
}

TEST_CASE("callers that give up leave a bounded number of builds") {
  const Rig rig;
  Cache cache(rig.backend, rig.options);
  const auto echo = cache.Define<Echo>("echo", EchoSource());
  int queued = 0;
  while (queued < 5000 && absl::IsDeadlineExceeded(echo.GetUntil(kLongAgo, queued).status())) ++queued;
  CHECK(queued == 1024);
  echo.Clear();
  CHECK(absl::IsDeadlineExceeded(echo.GetUntil(kLongAgo, queued).status()));
}

TEST_CASE("GetUntil gets the next candidate of a tuned signature when one fails") {
  Cache cache(FakeBackend{}, {.warn = nullptr});
  const auto refuse_four = EchoSource([](int n) { return n == 4 ? absl::InternalError("no") : absl::OkStatus(); });
  const auto tuned = cache.Define<std::int64_t(hotforge::Tuned<int, 4, 8>)>("tuned", refuse_four);
  CHECK(tuned.GetUntil(InAnHour(), 4).value()(4) == 8);
}

TEST_CASE("GetUntil keeps its deadline when a tuned signature's code has failed its first call") {
  const Rig rig;
  Cache cache(rig.backend, rig.options);
  FakeBackend::Source source = EchoSource();
  bool throws = true;
  source.on_call = [&] {
    if (throws) throw std::runtime_error("first call");
  };
  const auto tuned = cache.Define<std::int64_t(hotforge::Tuned<int, 4, 8>)>("tuned", source);
  CHECK_THROWS(tuned(4).IgnoreError());
  throws = false;
  CHECK(absl::IsDeadlineExceeded(tuned.GetUntil(kLongAgo, 4).status()));
  CHECK(rig.backend.compiles() == 1);
  rig.executor->RunAll();
  CHECK(tuned.GetUntil(kLongAgo, 4).value()(4) == 8);
}

TEST_CASE("GetUntil passes over candidates that do not compile, while a worker is still finishing them") {
  Cache cache(FakeBackend{}, {.warn = nullptr});
  for (int round = 0; round < 200; ++round) {
    FakeBackend::Source source =
        EchoSource([](int n) { return n == 1 || n == 5 ? absl::OkStatus() : absl::InternalError("no"); });
    bool throws = true;
    source.on_call = [&] {
      if (throws) throw std::runtime_error("first call");
    };
    const auto tuned = cache.Define<std::int64_t(hotforge::Tuned<int, 1, 2, 3, 4, 5>)>("tuned", source);
    CHECK_THROWS(tuned(1).IgnoreError());
    throws = false;
    REQUIRE(tuned.GetUntil(InAnHour(), 1).value()(1) == 5);
  }
}

TEST_CASE("callers with deadlines get the right code while it is cleared and evicted") {
  Cache cache(FakeBackend{}, {.max_entries = 2, .workers = 2});
  const auto echo = cache.Define<Echo>("echo", EchoSource());
  OnThreads(4, [&](int thread) {
    for (int i = 0; i < 200; ++i) {
      if (thread == 0 && i % 8 == 0) echo.Clear();
      const auto lease = echo.GetUntil(thread == 1 ? kLongAgo : InAnHour(), i % 5);
      CHECK((lease.ok() ? (*lease)(i % 5) == i % 5 : thread == 1 && absl::IsDeadlineExceeded(lease.status())));
    }
  });
}

}  // namespace
}  // namespace test

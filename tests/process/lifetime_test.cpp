#include <hotforge/detail/host/mutex.hpp>
#include <optional>
#include <thread>

#include "fake.hpp"

namespace test {
namespace {

using hotforge::Async;

TEST_CASE("counts survive their threads, and a call from a thread's last destructor is safe") {
  Cache<FakeBackend> cache;
  const auto echo = cache.Define<Echo>("echo", EchoSource());
  REQUIRE(echo.Get(1).ok());
  struct CallsAtExit {
    ~CallsAtExit() { CHECK(*(*program)(1) == 1); }
    const EchoProgram* program;
  };
  for (int round = 0; round < 20; ++round) {
    OnThreads(20, [&](int i) {
      if (i == 0 && round == 19) {
        thread_local const CallsAtExit kLast{&echo};
      }
      CHECK(*echo(1) == 1);
    });
  }
  CHECK(cache.Stats().hits == 401);
}

TEST_CASE("a thread may outlive the programs and caches that it called") {
  OnThreads(2, [](int) {
    for (int n = 0; n < 100; ++n) CHECK(*Cache<FakeBackend>().Define<Echo>("echo", EchoSource())(n) == n);
  });
}

TEST_CASE("a child forked during a build gets resident code, fallbacks and a clear error, and never waits") {
  Gate gate;
  Cache cache(FakeBackend{}, Async{}, {.workers = 1});
  const auto ready = cache.Define<Echo>("ready", EchoSource());
  const auto echo = cache.Define<Echo>("echo", GatedSource(gate), Negated);
  REQUIRE(ready.Get(5).ok());
  CHECK((*echo(1) == -1 && *echo(2) == -2));
  gate.AwaitArrivals(1);
  const ChildResult child = InChild([&] {
    const bool served =
        *ready(5) == 5 && *echo(1) == -1 && *echo(2) == -2 && absl::IsFailedPrecondition(ready(6).status());
    cache.Drain();
    cache = Cache(FakeBackend{}, Async{});
    return served ? 0 : 1;
  });
  gate.Open();
  CHECK(child.exit_code == 0);
  CHECK_SAYS(child.output, "echo(1): this process was forked during a compile");
  CHECK_SAYS(child.output, "; the fallback runs instead");
  cache.Drain();
  CHECK(*echo(2) == 2);
}

// ThreadSanitizer cannot start threads in the child of a process that had several.
TEST_CASE("a child forked between builds compiles on workers of its own" *
          doctest::skip(hotforge::detail::kThreadSanitizer)) {
  Cache cache(FakeBackend{}, Async{});
  const auto echo = cache.Define<Echo>("echo", EchoSource(), Negated);
  CHECK(*echo(1) == -1);
  cache.Drain();
  // A worker lets go of its build a moment after Drain has seen the result.
  const auto clear = [&] { return cache.Clear(), Eventually([&] { return cache.backend().loaded() == 0; }); };
  REQUIRE((clear() && echo.Get(1).ok()));
  const ChildResult child = InChild([&] {
    const bool declined = *echo(2) == -2;
    cache.Drain();
    const bool served = *echo(1) == 1 && *echo(2) == 2;
    return declined && served && clear() ? 0 : 1;
  });
  CHECK(child.exit_code == 0);
}

}  // namespace
}  // namespace test

#include <pthread.h>
#include <unistd.h>

#include <cfenv>
#include <limits>
#include <thread>

#include "fake.hpp"
#include "floating_point_modes.hpp"
#include "memory_store.hpp"

namespace test {
namespace {

TEST_CASE("a compile has the default floating-point environment, and the caller's is left as it was") {
  const auto source = EchoSource([](int) {
    volatile double tiny = std::numeric_limits<double>::denorm_min();
    volatile double zero = 0;
    volatile double result = 1 / zero;  // It would trap in the caller's environment, and raises a flag in this one.
    result = tiny * 2;
    return std::fegetround() == FE_TONEAREST && result > 0 ? absl::OkStatus()
                                                           : absl::InternalError("the caller's modes");
  });
  Cache cache(FakeBackend{}, hotforge::Async{});
  const auto echo = cache.Define<Echo>("echo", source, Negated);
  absl::Status waited;
  int traps = 0;
  std::array<int, 3> after{};
  OnThreads(1, [&](int) {
    std::fesetround(FE_UPWARD);
    traps = feenableexcept(FE_DIVBYZERO) != -1 ? FE_DIVBYZERO : 0;  // Most Arm processors cannot trap.
    FlushDenormalsToZero();
    std::feclearexcept(FE_ALL_EXCEPT);
    waited = echo.Get(1).status();
    echo(2).IgnoreError();  // The worker that this starts inherits the modes.
    after = {std::fegetround(), fegetexcept(), std::fetestexcept(FE_ALL_EXCEPT)};
  });
  cache.Drain();
  CHECK_OK(waited);
  CHECK(*echo(2) == 2);
  CHECK((after == std::array{FE_UPWARD, traps, 0}));
}

/// Blocks the first thread that reaches it at a cancellation point.
struct CancellationPoint {
  void Reach() {
    if (reached.exchange(true)) return;
    for (;;) pthread_testcancel(), std::this_thread::yield();
  }

  std::atomic<bool> reached{false};
};

TEST_CASE("a thread that is cancelled in a build ends, and other waiters still get their code") {
  struct Told : hotforge::Observer {
    void OnBuild(const hotforge::BuildEvent& /*event*/) override { on_build(); }
    std::function<void()> on_build = [] {};
  };
  CancellationPoint point;
  const auto reach = [&] { point.Reach(); };
  const auto store = std::make_shared<MemoryStore>();
  const auto observer = std::make_shared<Told>();
  FakeBackend::Source source = EchoSource();
  std::size_t stack_bytes = 4 << 20;
  SUBCASE("in the compiler") {
    source = EchoSource([&](int) { return reach(), absl::OkStatus(); });
  }
  SUBCASE("in the compiler, from a small stack") {
    source = EchoSource([&](int) { return reach(), absl::OkStatus(); });
    stack_bytes = kSanitized ? stack_bytes : 32 << 10;
  }
  SUBCASE("in the store") { store->on_get = reach; }
  SUBCASE("in the observer") { observer->on_build = reach; }
  SUBCASE("in the code") { source.on_call = reach; }
  Cache cache(FakeBackend{}, hotforge::Strict{}, {.store = store, .observer = observer});
  const auto echo = cache.Define<Echo>("echo", source);

  CancellableThread victim([&] { echo(1).IgnoreError(); }, stack_bytes);
  REQUIRE(Eventually([&] { return point.reached.load(); }));
  {
    const std::jthread waiter([&] { CHECK(*echo(1) == 1); });
    victim.Cancel();
    CHECK(victim.JoinAndSayIfCancelled());
  }
  cache.Drain();
  cache.Clear();
  CHECK(cache.Stats().failures == 0);
  CHECK(cache.backend().loaded() == 0);
}

TEST_CASE("a thread with a cancellation pending can still destroy a cache") {
  bool destroyed = false;
  CancellableThread thread([&] {
    {
      Cache cache(FakeBackend{}, hotforge::Async{});
      cache.Define<Echo>("echo", EchoSource(), Negated)(1).IgnoreError();
      pthread_cancel(pthread_self());
    }
    destroyed = true;
    pthread_testcancel();
  });
  CHECK(thread.JoinAndSayIfCancelled());
  CHECK(destroyed);
}

TEST_CASE("a build that is called from a catch block puts off a cancellation") {
  Cache<FakeBackend> cache;
  const auto echo = cache.Define<Echo>("echo", EchoSource([](int) {
                                         pthread_cancel(pthread_self());
                                         pthread_testcancel();
                                         return absl::OkStatus();
                                       }));
  std::int64_t answer = 0;
  CancellableThread thread([&] {
    try {
      throw std::runtime_error("being handled");
    } catch (const std::runtime_error&) {
      answer = *echo(1);
    }
    pthread_testcancel();
  });
  CHECK(thread.JoinAndSayIfCancelled());
  CHECK(answer == 1);
}

TEST_CASE("a compile that ends its thread holds up neither later background builds nor a warm-up") {
  Cache cache(FakeBackend{}, hotforge::Async{}, {.workers = 1});
  const auto echo = cache.Define<Echo>("echo", EchoSource([](int n) {
                                         if (n == 0) pthread_exit(nullptr);
                                         return absl::OkStatus();
                                       }),
                                       Negated);
  CHECK((*echo(0) == 0 && *echo(1) == -1));
  cache.Drain();
  CHECK(*echo(1) == 1);
  CHECK_SAYS(echo.WarmUp(std::array{*echo.Specialize(0), *echo.Specialize(2)}, {.threads = 1}), "ended the thread");
  CHECK(*echo(2) == 2);
}

TEST_CASE("a worker has the process's cores, though the thread that started it is tied to one") {
  const auto count_cores = [] {
    cpu_set_t cores{};
    sched_getaffinity(0, sizeof cores, &cores);
    return CPU_COUNT(&cores);
  };
  std::atomic<int> of_worker = 0;
  Cache cache(FakeBackend{}, hotforge::Async{});
  const auto source = EchoSource([&](int) { return of_worker = count_cores(), absl::OkStatus(); });
  const auto echo = cache.Define<Echo>("echo", source, Negated);
  OnThreads(1, [&](int) {
    cpu_set_t one{};
    CPU_SET(static_cast<std::size_t>(sched_getcpu()), &one);
    sched_setaffinity(0, sizeof one, &one);
    echo(1).IgnoreError();
  });
  REQUIRE(Eventually([&] { return of_worker > 0; }));
  CHECK(of_worker == count_cores());
}

}  // namespace
}  // namespace test

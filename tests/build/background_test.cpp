#include <barrier>
#include <optional>
#include <stdexcept>
#include <thread>

#include "fake.hpp"

namespace test {
namespace {

using hotforge::Async;
using hotforge::Lazy;
using hotforge::Reason;

TEST_CASE("Async runs the fallback until its build is done") {
  const Rig rig;
  Cache cache(rig.backend, Async{}, rig.options);
  const auto echo = cache.Define<Echo>("echo", EchoSource(), Negated);
  CHECK(*echo(1) == -1);
  CHECK(*echo(1) == -1);
  CHECK(rig.executor->queued() == 1);
  rig.executor->RunAll();
  CHECK(*echo(1) == 1);
}

TEST_CASE("a waiting call takes over a queued build") {
  const Rig rig;
  Cache cache(rig.backend, Async{}, rig.options);
  const auto echo = cache.Define<Echo>("echo", EchoSource(), Negated);
  CHECK(*echo(1) == -1);
  CHECK(echo.Get(1).ok());
  cache.Clear();
  CHECK(rig.backend.loaded() == 0);
  rig.executor->RunAll();
  CHECK(rig.backend.compiles() == 1);
}

TEST_CASE("a waiting call joins a running background build") {
  Gate gate;
  Cache cache(FakeBackend{}, Async{});
  const auto echo = cache.Define<Echo>("echo", GatedSource(gate), Negated);
  CHECK(*echo(1) == -1);
  gate.AwaitArrivals(1);
  {
    const std::jthread waiter([&] { CHECK(echo.Get(1).ok()); });
    CHECK(*echo(1) == -1);
    gate.Open();
  }
  CHECK(cache.backend().compiles() == 1);
}

TEST_CASE("the cap on background builds holds across racing threads and first calls") {
  const Rig rig;
  Cache cache(rig.backend, Async{Lazy{}}, rig.options);
  std::vector<EchoProgram> programs;
  programs.reserve(64);
  for (int i = 0; i < 64; ++i) programs.push_back(cache.Define<Echo>("echo", EchoSource(), Negated));
  OnThreads(8, [&](int thread) {
    for (const auto& echo : programs) CHECK(*echo(thread + 1) == -thread - 1);
  });
  CHECK(rig.executor->queued() == 10);
}

TEST_CASE("every result is visible once Drain returns") {
  Rig rig;
  SUBCASE("on the cache's workers") { rig.options.executor = nullptr; }
  SUBCASE("on an executor that never runs anything") {}
  Cache cache(rig.backend, Async{}, rig.options);
  const auto echo = cache.Define<Echo>("echo", EchoSource(), Negated);
  for (int base = 0; base < 500; base += 10) {
    for (int n = base; n < base + 10; ++n) CHECK(*echo(n) == -n);
    cache.Drain();
    for (int n = base; n < base + 10; ++n) CHECK(*echo(n) == n);
  }
}

TEST_CASE("when a worker's compiler throws, waiters get the error, the slot is free and a later try works") {
  Gate gate;
  Rig rig;
  rig.options.executor = nullptr;
  Cache cache(rig.backend, Async{hotforge::Strict{}, 1U}, rig.options);
  const auto echo = cache.Define<Echo>("echo", EchoSource([&](int) {
                                         gate.Pass();
                                         if (rig.backend.compiles() == 1) throw std::runtime_error("disk hiccup");
                                         return absl::OkStatus();
                                       }),
                                       Negated);
  CHECK(*echo(1) == -1);
  gate.AwaitArrivals(1);
  {
    const std::jthread waiters([&] { OnThreads(4, [&](int) { CHECK_SAYS(echo.Get(1).status(), "disk hiccup"); }); });
    gate.Open();
  }
  rig.clock->Advance(1s);
  CHECK(echo.TryGet(1).reason() == Reason::kBuilding);
  cache.Drain();
  CHECK(*echo(1) == 1);
}

TEST_CASE("an executor that drops or refuses a task frees its slot") {
  struct Refusing : hotforge::Executor {
    void Submit(std::function<void()> /*task*/) override { throw std::runtime_error("shutting down"); }
  };
  Rig rig;
  SUBCASE("drops") {}
  SUBCASE("refuses") { rig.options.executor = std::make_shared<Refusing>(); }
  Cache cache(rig.backend, Async{hotforge::Strict{}, 1U}, rig.options);
  const auto echo = cache.Define<Echo>("echo", EchoSource(), Negated);
  CHECK(*echo(1) == -1);
  rig.executor->DropOne();
  cache.Drain();
  CHECK(rig.backend.compiles() == 0);
  CHECK(echo.Get(1).ok());
}

TEST_CASE("~Cache cancels queued builds and waits for the running one; its programs stay usable") {
  Gate gate;
  const FakeBackend backend;
  std::optional cache(Cache(backend, Async{}, {.workers = 1}));
  const auto echo = cache->Define<Echo>("echo", GatedSource(gate), Negated);
  CHECK((*echo(1) == -1 && *echo(2) == -2));
  gate.AwaitArrivals(1);
  {
    const std::jthread opener([&] {
      CHECK(Eventually([&] { return echo.TryGet(2).reason() == hotforge::Reason::kQueueFull; }));
      gate.Open();
    });
    cache.reset();
    CHECK(*echo(1) == 1);
  }
  CHECK(backend.compiles() == 1);
  CHECK(*echo(2) == -2);
  CHECK(echo.Get(2).ok());
}

TEST_CASE("a cache can be destroyed from inside one of its own builds") {
  std::optional cache(Cache(FakeBackend{}, Async{}));
  Gate gate;
  const auto echo = cache->Define<Echo>("echo", EchoSource([&](int) {
                                          gate.Pass();
                                          cache.reset();
                                          return absl::OkStatus();
                                        }),
                                        Negated);
  CHECK(*echo(1) == -1);
  gate.Open();
  CHECK(Eventually([&] { return *echo(1) == 1; }));
}

TEST_CASE("~Cache outwaits a task's destructors, and lets go of the executor on its own thread") {
  struct OneThread : hotforge::Executor {
    void Submit(std::function<void()> task) override { thread = std::jthread(std::move(task)); }
    std::jthread thread;
  };
  Gate gate;
  std::atomic<bool> destroyed = false;
  {
    Cache cache(FakeBackend{}, Async{}, {.executor = std::make_shared<OneThread>()});
    FakeBackend::Source source = GatedSource(gate);
    source.on_call = [held = std::shared_ptr<void>(&cache, [&](void*) {
                        cache.Drain();
                        std::this_thread::sleep_for(20ms);
                        destroyed = true;
                      })] {};
    CHECK(
        cache.Define<Echo>("echo", std::exchange(source, {}), [&](int) { return gate.AwaitArrivals(1), 0L; })(1).ok());
    gate.Open();
  }
  CHECK(destroyed);
}

TEST_CASE("with one worker, a compile may ask for another key, but not for its own") {
  Cache cache(FakeBackend{}, Async{}, {.workers = 1});
  std::optional<EchoProgram> echo;
  echo = cache.Define<Echo>("echo", EchoSource([&](int n) {
                              if (n != 1) return absl::OkStatus();
                              CHECK((*(*echo)(2) == -2 && *(*echo)(3) == -3));
                              CHECK(echo->Get(2).ok());
                              cache.Drain();
                              CHECK(*(*echo)(3) == -3);
                              CHECK_SAYS(echo->Get(1).status(), "break the cycle");
                              return absl::OkStatus();
                            }),
                            Negated);
  CHECK(*(*echo)(1) == -1);
  cache.Drain();
  CHECK(*(*echo)(1) == 1);
}

TEST_CASE("a cycle of builds across threads and caches is an error, never a hang") {
  constexpr std::size_t kLength = 3;
  std::barrier all_building(kLength);
  std::vector<Cache<FakeBackend>> caches(kLength);
  std::vector<EchoProgram> ring;
  ring.reserve(kLength);
  for (std::size_t i = 0; i < kLength; ++i) {
    ring.push_back(caches[i].Define<Echo>("link", EchoSource([&, i](int n) {
                                            all_building.arrive_and_wait();
                                            return ring[(i + 1) % kLength](n).status();
                                          })));
  }
  OnThreads(kLength, [&](int i) { CHECK_SAYS(ring[static_cast<std::size_t>(i)](1).status(), "break the cycle"); });
}

}  // namespace
}  // namespace test

#include <thread>

#include "fake.hpp"

namespace test {
namespace {

using hotforge::Async;
using hotforge::Decision;
using hotforge::Lazy;
using hotforge::Megamorphic;
using hotforge::Reason;

TEST_CASE("Lazy compiles a program's first call and any signature's second request") {
  Cache cache(FakeBackend{}, Lazy{});
  const auto echo = cache.Define<Echo>("echo", EchoSource(), Negated);
  CHECK(*echo(1) == 1);
  CHECK(*echo(2) == -2);
  CHECK(*echo(3) == -3);
  CHECK(*echo(2) == 2);
  CHECK(*cache.Define<Echo>("other", EchoSource(), Negated)(9) == 9);
  CHECK(cache.Stats().fallbacks == 2);
}

TEST_CASE("Lazy counts requests from all threads, up to any threshold") {
  Cache cache(FakeBackend{}, Lazy{.threshold = 5, .compile_first_call = false});
  const auto echo = cache.Define<Echo>("echo", EchoSource(), Negated);
  CHECK(*echo(1) == -1);
  for (int i = 2; i <= 5; ++i) OnThreads(1, [&](int) { CHECK(*echo(1) == (i < 5 ? -1 : 1)); });

  Cache patient(FakeBackend{}, Lazy{.threshold = 1000, .compile_first_call = false});
  const auto slow = patient.Define<Echo>("echo", EchoSource(), Negated);
  while (*slow(1) == -1) {
  }
  CHECK(patient.Stats().fallbacks == 999);
}

TEST_CASE("Get, and a program with no fallback, wait whatever the policy") {
  Cache cache(FakeBackend{}, Async{Lazy{.threshold = 100, .compile_first_call = false}});
  CHECK(*cache.Define<Echo>("bare", EchoSource())(3) == 3);
  CHECK((*cache.Define<Echo>("guarded", EchoSource(), Negated).Get(4))(4) == 4);
}

TEST_CASE("TryGet says why there is no code, so the caller knows what runs through the switch") {
  const Rig rig;
  Cache cache(rig.backend, Async{Lazy{.compile_first_call = false}, 1U}, rig.options);
  const auto echo = cache.Define<Echo>("echo", EchoSource());
  CHECK(echo.TryGet(1).reason() == Reason::kCold);
  CHECK(echo.TryGet(1).reason() == Reason::kBuilding);
  CHECK(echo.TryGet(1).reason() == Reason::kBuilding);
  CHECK(echo.TryGet(2).reason() == Reason::kCold);
  CHECK(echo.TryGet(2).reason() == Reason::kQueueFull);
  CHECK_OK(echo.TryGet(2).status());
  rig.executor->RunAll();
  const auto attempt = echo.TryGet(1);
  REQUIRE(attempt);
  CHECK(attempt.lease()(1) == 1);
}

TEST_CASE("Megamorphic closes after 11 unpaid compiles, keeps serving, and opens when hits pay") {
  const Rig rig;
  Cache cache(rig.backend, Megamorphic{}, rig.options);
  const auto echo = cache.Define<Echo>("echo", EchoSource(), Negated);
  for (int n = 1; n <= 2000; ++n) CHECK(*echo(n) == (n <= 11 ? n : -n));
  CHECK(echo.TryGet(12).reason() == Reason::kMegamorphic);
  CHECK(cache.Stats().megamorphic);
  REQUIRE(rig.warnings->Get().size() == 1);
  CHECK_SAYS(rig.warnings->Get()[0], "echo is megamorphic");

  for (int hits = 0; hits < 11 * 50 - 1; ++hits) CHECK(*echo(1) == 1);
  CHECK(*echo(3000) == -3000);
  CHECK(*echo(1) == 1);
  CHECK_FALSE(echo.Stats().megamorphic);
  CHECK(*echo(3001) == 3001);
}

TEST_CASE("a signature requested 50 times gets through the guard, amid churn") {
  const Rig rig;
  Cache cache(rig.backend, Megamorphic{}, rig.options);
  const auto echo = cache.Define<Echo>("echo", EchoSource(), Negated);
  int stranger = 2;
  for (int request = 1; request <= 50; ++request) {
    for (int i = 0; i < 100; ++i) echo(stranger++).IgnoreError();
    CHECK(*echo(1) == (request < 50 ? -1 : 1));
  }
}

TEST_CASE("Megamorphic goes by its members") {
  const Megamorphic<> guard{.max_compiles = 2, .min_hits_per_compile = 3, .hot_requests = 4};
  CHECK(guard.Decide({.requests = 3, .compiles = 3, .hits = 8}) == Decision::Decline(Reason::kMegamorphic));
  CHECK(guard.Decide({.requests = 3, .compiles = 2, .hits = 0}) == Decision::Wait());
  CHECK(guard.Decide({.requests = 3, .compiles = 3, .hits = 9}) == Decision::Wait());
  CHECK(guard.Decide({.requests = 4, .compiles = 3, .hits = 8}) == Decision::Wait());
}

TEST_CASE("failed compiles also close the guard") {
  const Rig rig;
  Cache cache(rig.backend, Megamorphic{}, rig.options);
  const auto echo = cache.Define<Echo>("echo", EchoSource([](int) { return absl::InternalError("no"); }), Negated);
  for (int n = 0; n < 100; ++n) CHECK(*echo(n) == -n);
  CHECK(rig.backend.compiles() == 11);
}

TEST_CASE("100,000 one-off signatures cost no compile, and leave other programs' counts alone") {
  Cache cache(FakeBackend{}, Lazy{.compile_first_call = false});
  const auto churn = cache.Define<Echo>("churn", EchoSource(), Negated);
  const auto steady = cache.Define<Echo>("steady", EchoSource(), Negated);
  CHECK(*steady(1) == -1);
  for (int n = 0; n < 100'000; ++n) churn(n).IgnoreError();
  CHECK(cache.Stats().compiles == 0);
  CHECK(*steady(1) == 1);
}

TEST_CASE("with compiling forbidden, a cold signature is an error that names it") {
  const Rig rig;
  Cache cache(rig.backend, Async{Lazy{}}, rig.options);
  const auto echo = cache.Define<Echo>("echo", EchoSource(), Negated);
  REQUIRE(echo.Get(1).ok());
  CHECK((*echo(2) == -2 && *echo(2) == -2));
  cache.ForbidCompiling();
  rig.executor->RunAll();
  CHECK(*echo(1) == 1);
  for (const int n : {2, 3}) {
    CHECK_SAYS(echo(n).status(), "FAILED_PRECONDITION: echo(" + std::to_string(n) + ")");
    CHECK_SAYS(echo.Get(n).status(), "forbidden");
    CHECK_SAYS(echo.TryGet(n).status(), "forbidden");
  }
  CHECK(rig.backend.compiles() == 1);
  cache.ForbidCompiling(false);
  CHECK(echo.Get(3).ok());
}

}  // namespace
}  // namespace test

#include <csignal>
#include <hotforge/testing/backend_laws.hpp>
#include <stdexcept>
#include <thread>

#include "fake.hpp"

namespace test {
namespace {

/// A direct backend whose code is a given function.
template <class Function>
struct Passthrough {
  using Source = Function;
  using Executable = Function;
  static absl::StatusOr<Function> Compile(const Function& source, const Specialization& /*spec*/) { return source; }
};

template <class F, class Function>
auto DefineAs(Function function) {
  return Cache<Passthrough<Function>>().template Define<F>("f", function);
}

TEST_CASE("the first call compiles and later ones hit") {
  Cache<FakeBackend> cache;
  const auto echo = cache.Define<Echo>("echo", EchoSource());
  for (const int n : {1, 1, 2, 1}) CHECK(*echo(n) == n);
  const hotforge::Stats stats = cache.Stats();
  CHECK(stats.compiles == 2);
  CHECK(stats.hits == 2);
  CHECK(stats.entries == 2);
  CHECK(stats.bytes == 2 * (4096 + 16));
  CHECK(stats == echo.Stats());
}

TEST_CASE("void, Status and StatusOr results are not wrapped twice") {
  int written = 0;
  const absl::Status done = DefineAs<void(int&)>([](int& out) { out = 3; })(written);
  CHECK_OK(done);
  CHECK(written == 3);
  CHECK_SAYS(DefineAs<absl::Status()>([] { return absl::DataLossError("mine"); })(), "DATA_LOSS: mine");
  const absl::StatusOr<int> result = DefineAs<absl::StatusOr<int>()>([] { return absl::StatusOr<int>(4); })();
  CHECK(*result == 4);
}

TEST_CASE("arguments, results and fallbacks may be move-only") {
  using Box = std::unique_ptr<int>;
  const auto pass = [](Box box) { return box; };
  Cache cache(Passthrough<Box (*)(Box)>{}, hotforge::Lazy{.compile_first_call = false});
  const auto program = cache.Define<Box(Box)>("pass", +pass, [held = std::make_unique<int>()](Box box) { return box; });
  for (int i = 0; i < 3; ++i) CHECK(**program(std::make_unique<int>(i)) == i);
  CHECK(cache.Stats().fallbacks == 1);
}

TEST_CASE("a null fallback is no fallback") {
  Cache cache(FakeBackend{}, hotforge::Lazy{.threshold = 9, .compile_first_call = false});
  CHECK(*cache.Define<Echo>("echo", EchoSource(), std::function<std::int64_t(int)>())(5) == 5);
}

TEST_CASE("callers of one cold signature share one compile") {
  Gate gate;
  Cache<FakeBackend> cache;
  const auto echo = cache.Define<Echo>("echo", GatedSource(gate));
  std::atomic<int> started = 0;
  const std::jthread opener([&] {
    CHECK(Eventually([&] { return started == 8; }));
    gate.Open();
  });
  OnThreads(8, [&](int) {
    ++started;
    CHECK(*echo(4) == 4);
  });
  CHECK(cache.backend().compiles() == 1);
}

TEST_CASE("different signatures compile in parallel, and a hit waits for neither") {
  Gate gate;
  Cache<FakeBackend> cache;
  const auto echo = cache.Define<Echo>("echo", EchoSource([&](int n) {
                                         if (n != 0) gate.Pass();
                                         return absl::OkStatus();
                                       }));
  CHECK(*echo(0) == 0);
  const std::jthread compilers([&] { OnThreads(2, [&](int i) { CHECK(*echo(i + 1) == i + 1); }); });
  gate.AwaitArrivals(2);
  CHECK(*echo(0) == 0);
  gate.Open();
}

TEST_CASE("a failure that would recur is remembered, with the compiler's message") {
  const Rig rig;
  Cache cache(rig.backend, hotforge::Strict{}, rig.options);
  const auto source = EchoSource([](int) { return absl::InvalidArgumentError("no such opcode"); });
  const auto bare = cache.Define<Echo>("bare", source);
  const auto guarded = cache.Define<Echo>("guarded", source, Negated);
  for (int i = 0; i < 3; ++i) {
    CHECK_SAYS(bare(1).status(), "INVALID_ARGUMENT: bare(1): no such opcode");
    CHECK(*guarded(1) == -1);
    CHECK_SAYS(guarded.Get(1).status(), "no such opcode");
    CHECK(guarded.TryGet(1).reason() == hotforge::Reason::kError);
    rig.clock->Advance(24h);
  }
  CHECK(rig.backend.compiles() == 2);
  CHECK(cache.Stats().failures == 2);
  CHECK(cache.Stats().entries == 0);
  CHECK(*guarded(2) == -2);
  CHECK(rig.warnings->Get() == std::vector<std::string>{"guarded(1): no such opcode; the fallback runs instead"});
}

TEST_CASE("a failure that may pass is tried again, at doubling intervals") {
  Rig rig;
  rig.options.max_retry_delay = 300ms;
  Cache cache(rig.backend, hotforge::Strict{}, rig.options);
  const auto echo = cache.Define<Echo>(
      "echo",
      EchoSource([&](int) { return rig.backend.compiles() <= 4 ? absl::UnavailableError("busy") : absl::OkStatus(); }));
  for (const auto delay : {100ms, 200ms, 300ms, 300ms}) {
    CHECK_SAYS(echo(1).status(), "busy");
    const auto compiles = rig.backend.compiles();
    rig.clock->Advance(delay - 1ms);
    CHECK_SAYS(echo(1).status(), "busy");
    CHECK(rig.backend.compiles() == compiles);
    rig.clock->Advance(1ms);
  }
  CHECK(*echo(1) == 1);
}

struct FailsAtStep : FakeBackend {
  std::string step;

  [[nodiscard]] absl::Status At(const std::string& name) const {
    return name == step ? absl::InternalError(name + " broke") : absl::OkStatus();
  }
  [[nodiscard]] absl::StatusOr<const Source*> Lower(const Source& source, const Specialization& spec) const {
    return At("lower").ok() ? FakeBackend::Lower(source, spec) : At("lower");
  }
  [[nodiscard]] absl::StatusOr<hotforge::Artifact> Emit(const Source* source, const Specialization& spec) const {
    return At("emit").ok() ? FakeBackend::Emit(source, spec) : At("emit");
  }
  [[nodiscard]] absl::StatusOr<Executable> Load(const hotforge::Artifact& artifact, const Specialization& spec,
                                                const Source* source) const {
    return At("load").ok() ? FakeBackend::Load(artifact, spec, source) : At("load");
  }
};

TEST_CASE("whichever step of a build fails, a repeated call gets that step's message") {
  for (const std::string step : {"lower", "emit", "load"}) {
    const auto echo = Cache(FailsAtStep{{}, step}).Define<Echo>("echo", EchoSource());
    for (int i = 0; i < 2; ++i) CHECK_SAYS(echo(1).status(), step + " broke");
  }
}

TEST_CASE("an exception from compiled code reaches the caller, and the code can still be unloaded") {
  Cache<FakeBackend> cache;
  const auto echo = cache.Define<Echo>("echo", {.on_call = [] { throw std::range_error("mine"); }});
  for (int i = 0; i < 2; ++i) CHECK_THROWS_AS(echo(1).IgnoreError(), std::range_error);
  cache.Clear();
  CHECK(cache.backend().loaded() == 0);
}

TEST_CASE("a lease keeps its code loaded past Clear, its program and its cache") {
  const FakeBackend backend;
  EchoProgram::Lease lease;
  CHECK_FALSE(lease);
  {
    Cache cache(backend);
    lease = *cache.Define<Echo>("echo", EchoSource()).Get(6);
    cache.Clear();
  }
  CHECK(lease(6) == 6);
  CHECK(lease.spec().ToString() == "echo(6)");
  CHECK(backend.loaded() == 1);
  lease = {};
  CHECK(backend.loaded() == 0);
}

TEST_CASE("a lease called with another shape or constant aborts, naming both") {
  const auto program = Cache<FakeBackend>().Define<std::int64_t(hotforge::Shaped<float, 1>, Const<int>)>("f", {});
  const auto lease = *program.Get({nullptr, {4}}, 1);
  const ChildResult shape = InChild([&] { return static_cast<int>(lease({nullptr, {5}}, 1)); });
  CHECK(shape.exit_code == -SIGABRT);
  CHECK_SAYS(shape.output, "a Lease for f(f32[4], 1) was called as f(f32[5], 1)");
  CHECK_SAYS(InChild([&] { return static_cast<int>(lease({nullptr, {4}}, 2)); }).output, "called as f(f32[4], 2)");
}

TEST_CASE("Clear unloads code as soon as the last thread inside it leaves") {
  Gate gate;
  Cache<FakeBackend> cache;
  FakeBackend::Source source = EchoSource();
  source.on_call = [&] { gate.Pass(); };
  const auto echo = cache.Define<Echo>("echo", source);
  REQUIRE((echo.Get(1).ok() && echo.Get(2).ok()));
  {
    const std::jthread callers([&] { OnThreads(2, [&](int) { CHECK(*echo(1) == 1); }); });
    gate.AwaitArrivals(2);
    cache.Clear();
    CHECK(cache.Stats().entries == 0);
    CHECK(cache.backend().loaded() == 1);
    gate.Open();
  }
  CHECK(cache.backend().loaded() == 0);
  CHECK(cache.Stats().evictions == 0);
}

TEST_CASE("calls nest, and each level keeps its own code loaded") {
  constexpr int kDepth = 40;
  Cache<FakeBackend> cache;
  std::function<void()> descend;
  FakeBackend::Source source = EchoSource();
  source.on_call = [&] { descend(); };
  const auto echo = cache.Define<Echo>("echo", source);
  for (int n = 0; n < kDepth; ++n) REQUIRE(echo.Get(n).ok());
  int depth = 0;
  descend = [&] {
    const int n = depth++;
    if (n == kDepth) cache.Clear();
    if (n < kDepth) CHECK(*echo(n) == n);
    CHECK(cache.backend().loaded() == n);
  };
  descend();
}

TEST_CASE("the law suite passes a sound backend and names the law that another breaks") {
  using hotforge::testing::CheckBackendLaws;
  const auto same = [](int n) { return std::int64_t{n}; };
  const std::vector<std::tuple<int>> calls{{1}, {2}, {3}};
  CHECK_OK(CheckBackendLaws<Echo>(FakeBackend{}, EchoSource(), same, calls));

  struct SharesOneSlot {
    struct Source {};
    using Executable = std::function<std::int64_t(int)>;
    [[nodiscard]] absl::StatusOr<Executable> Compile(const Source& /*source*/, const Specialization& spec) const {
      *slot = spec.Constant<int>(0);
      return Executable([this](int) { return *slot; });
    }
    std::unique_ptr<int> slot = std::make_unique<int>();
  };
  CHECK_SAYS(CheckBackendLaws<Echo>(SharesOneSlot{}, SharesOneSlot::Source{}, same, calls), "its own specialization");

  struct StampsTheTime : FakeBackend {
    static hotforge::Fields Target() { return {{"now", std::to_string(hotforge::Clock().Now().count())}}; }
  };
  CHECK_SAYS(CheckBackendLaws<Echo>(StampsTheTime{}, EchoSource(), same, calls), "the same identity");
}

}  // namespace
}  // namespace test

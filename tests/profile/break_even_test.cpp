#include "fake.hpp"
#include "memory_store.hpp"

namespace test {
namespace {

using hotforge::BreakEven;
using hotforge::Duration;

struct Timed : Rig {
  template <hotforge::Policy P = BreakEven>
  EchoProgram Define(hotforge::ProgramOptions program_options = {}, P policy = {}) {
    auto cache = std::make_shared<Cache<FakeBackend, P>>(backend, policy, options);
    caches.push_back(cache);
    return cache->template Define<Echo>(
        "f", EchoSource([this](int) { return clock->Advance(compile_time), absl::OkStatus(); }),
        [this](int n) { return clock->Advance(call_time), Negated(n); }, program_options);
  }

  static int FallbacksBeforeCode(const EchoProgram& program, int n, int most = 100'000) {
    int calls = 0;
    while (calls < most && program(n).value() < 0) ++calls;
    return calls;
  }

  Duration compile_time = 30ms;
  Duration call_time = 1ms;
  std::vector<std::shared_ptr<void>> caches;
};

TEST_CASE_FIXTURE(Timed,
                  "a signature is compiled once its fallback has cost a compile, which is learned for each program") {
  compile_time = 8ms;
  const EchoProgram program = Define();
  CHECK(FallbacksBeforeCode(program, 1) == 30);
  compile_time = 16ms;
  CHECK(FallbacksBeforeCode(program, 2) == 8);
  CHECK(FallbacksBeforeCode(program, 3) == 12);
  CHECK(FallbacksBeforeCode(Define({}, BreakEven{.compile_guess = 5ms}), 1) == 5);
  CHECK(FallbacksBeforeCode(Define({}, BreakEven{.compile_guess = 0ms}), 1) == 0);
}

TEST_CASE_FIXTURE(Timed, "a call that would overshoot the cost is not waited for") {
  for (const auto& [time, calls] : {std::pair{29ms, 1}, {14ms, 2}, {500ms, 1}, {7ms, 4}}) {
    call_time = time;
    CHECK(FallbacksBeforeCode(Define(), 1) == calls);
  }
}

TEST_CASE_FIXTURE(Timed, "short fallbacks are sampled, and still add up") {
  struct CountingClock : hotforge::Clock {
    Duration Now() const override { return ++reads, inner->Now(); }
    std::shared_ptr<Clock> inner;
    mutable int reads = 0;
  };
  const auto counting = std::make_shared<CountingClock>();
  counting->inner = clock;
  options.clock = counting;
  options.slow_compile = {};
  call_time = 50ns;
  const EchoProgram program = Define();
  const int calls = FallbacksBeforeCode(program, 1, 1'000'000);
  CHECK((calls > 550'000 && calls < 650'000));
  CHECK(counting->reads < calls / 50);

  counting->reads = 0;
  for (int n = 2; n < 100'000; ++n) program(n).IgnoreError();
  CHECK(counting->reads < 100'000 / 20);
  call_time = 1ms;
  CHECK(FallbacksBeforeCode(program, 200'000) <= 31);
}

TEST_CASE_FIXTURE(Timed, "a million one-off signatures add up to no compile, and a regular among them gets one") {
  call_time = 10ms;
  const EchoProgram program = Define();
  for (int n = 2; n < 1'000'000; ++n) program(n).IgnoreError();
  CHECK(backend.compiles() == 0);
  call_time = 1ms;
  for (int n = 1'000'000; n < 1'000'400; ++n) program(n % 10 == 0 ? 1 : n).IgnoreError();
  CHECK((backend.compiles() == 1 && program(1).value() == 1));
}

TEST_CASE_FIXTURE(Timed, "the store is asked once, when the fallback has cost a load") {
  const auto store = std::make_shared<MemoryStore>();
  store->on_get = [this] { clock->Advance(400us); };
  options.store = store;
  call_time = 100us;
  const EchoProgram first = Define();
  CHECK(FallbacksBeforeCode(first, 1, 10) == 10);
  CHECK(store->gets == 0);
  CHECK(FallbacksBeforeCode(first, 1, 290) == 290);
  CHECK(store->gets == 1);
  CHECK((first(1).value() == 1 && first.Get(2).ok()));

  const EchoProgram restarted = Define();
  CHECK(FallbacksBeforeCode(restarted, 1) == 10);
  CHECK(FallbacksBeforeCode(restarted, 2) == 4);
  CHECK((restarted.Stats().compiles == 0 && restarted.Stats().store_hits == 2));
}

TEST_CASE_FIXTURE(Timed, "under Async the build that is paid for runs in the background") {
  const EchoProgram program = Define({}, hotforge::Async{BreakEven{}});
  CHECK(FallbacksBeforeCode(program, 1, 30) == 30);
  executor->RunAll();
  CHECK(FallbacksBeforeCode(program, 1, 5) == 5);
  executor->RunAll();
  CHECK((program(1).value() == 1 && backend.compiles() == 1));
}

TEST_CASE_FIXTURE(Timed, "a caller can report the cost instead") {
  const EchoProgram program = Define({.time_calls = false});
  CHECK(FallbacksBeforeCode(program, 1, 100) == 100);
  for (const Duration nonsense : {Duration::min(), Duration(-1), Duration::zero()}) program.ReportCost(nonsense, 1);
  for (int i = 0; i < 3; ++i) {
    CHECK(program.TryGet(1).reason() == hotforge::Reason::kCold);
    program.ReportCost(10ms, 1);
  }
  CHECK(program.TryGet(1));
  program.ReportCost(Duration::max(), 2);
  CHECK(program(2).value() == 2);
}

TEST_CASE_FIXTURE(Timed, "an evicted signature pays again") {
  options.max_entries = 1;
  const EchoProgram program = Define();
  for (const int n : {1, 2, 1}) CHECK(FallbacksBeforeCode(program, n) == 30);
}

}  // namespace
}  // namespace test

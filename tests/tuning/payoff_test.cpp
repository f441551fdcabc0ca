#include "allocations.hpp"
#include "tuning_support.hpp"

namespace test::tuning {
namespace {

struct Bet : Rig {
  Bet() { options.observer = log; }

  template <hotforge::FunctionType F = Echo, hotforge::Policy P = hotforge::BreakEven>
  auto Define(P policy = {}, hotforge::ProgramOptions program_options = {}) {
    auto cache = std::make_shared<Cache<ScriptedBackend<std::int64_t(int)>, P>>(ScriptedBackend<std::int64_t(int)>(),
                                                                                policy, options);
    caches.push_back(cache);
    const auto run = [this](const Specialization& spec, int n) {
      clock->Advance(spec.is_widened() ? variant_time : code_time);
      return n;
    };
    const auto build = [this](const Specialization& /*spec*/) { return clock->Advance(30ms), absl::OkStatus(); };
    const auto fallback = [this](int n) { return clock->Advance(fallback_time), Negated(n); };
    return cache->template Define<F>("f", {run, build}, fallback, program_options);
  }

  /// Returns how many of the calls ran compiled code.
  static int Call(const auto& program, int n, int calls) {
    int compiled = 0;
    for (int i = 0; i < calls; ++i) compiled += program(n).value() > 0 ? 1 : 0;
    return compiled;
  }

  Duration fallback_time = 1ms;
  Duration code_time = 2ms;
  Duration variant_time = 2ms;
  std::shared_ptr<TrialLog> log = std::make_shared<TrialLog>();
  std::vector<std::shared_ptr<void>> caches;
};

TEST_CASE_FIXTURE(Bet, "code that is slower than the fallback stops being used") {
  const auto program = Define();
  const int tried = Call(program, 1, 100);
  CHECK(tried <= 8);
  CHECK(log->lines == std::vector<std::string>{"f(1) lost"});
  CHECK(log->times.back() == std::pair<Duration, Duration>(2ms, 1ms));
  Allocations() = 0;
  const int later = Call(program, 1, 1000);
  const int allocated = Allocations();
  CHECK((later == 0 && allocated == 0));
  const hotforge::Stats stats = program.Stats();
  CHECK((stats.compiles == 1 && stats.hits + stats.fallbacks == 1099));
  CHECK((stats.time_saved == -tried * 1ms && stats.time_spent == 30ms));
  CHECK(program.TryGet(1).reason() == hotforge::Reason::kSlower);
  CHECK(program.Get(1).value()(1) == 1);
}

TEST_CASE_FIXTURE(Bet, "code that is plainly faster is kept without another call of a slow fallback") {
  code_time = 250us;
  const auto program = Define();
  CHECK(Call(program, 1, 1030) == 1000);
  CHECK(log->lines == std::vector<std::string>{"f(1) won"});
  const Duration saved = program.Stats().time_saved;
  CHECK((saved > 650ms && saved <= 750ms));
}

TEST_CASE_FIXTURE(Bet, "a close call is decided by interleaved calls, and a tie goes to the code") {
  for (const auto& [time, is_kept] : {std::pair{950us, true}, {1000us, true}, {1030us, false}}) {
    code_time = time;
    const auto program = Define();
    Call(program, 1, 100);
    CHECK(Call(program, 1, 10) == (is_kept ? 10 : 0));
  }
}

TEST_CASE_FIXTURE(Bet, "one interrupted call of a quick fallback does not make slower code look good") {
  code_time = 2us;
  fallback_time = 1us;
  const auto program = Define();
  Call(program, 1, 5000);
  fallback_time = 40ms;
  while (program.Stats().compiles == 0) program(1).IgnoreError();
  fallback_time = 1us;
  Call(program, 1, 33'000);
  CHECK(Call(program, 1, 10) == 0);
}

TEST_CASE_FIXTURE(Bet, "a program whose compiles do not pay stops compiling, until one does") {
  SUBCASE("slower code") {}
  SUBCASE("code that gains next to nothing") { code_time = 999us; }
  const auto program = Define();
  for (int n = 1; n <= 50; ++n) Call(program, n, 1000);
  CHECK(program.Stats().compiles == 3);

  code_time = 10us;
  Call(program, 100, 3000);
  CHECK(Call(program, 101, 100) >= 55);
}

TEST_CASE_FIXTURE(Bet, "a variant that loses to the fallback does not hold up exact code") {
  code_time = 10us;
  const auto program = Define<hotforge::Widenable<Echo>>(hotforge::BreakEven{}, {.widen_after = 0});
  for (int n = 1; n <= 100; ++n) Call(program, n, 1);
  CHECK(log->lines == std::vector<std::string>{"f(?) lost"});
  CHECK(Call(program, 200, 100) >= 69);
}

TEST_CASE_FIXTURE(Bet, "code that is only leased has no trial, and leasing it allocates nothing") {
  const auto program = Define();
  while (!program.TryGet(1)) program.ReportCost(1ms, 1);
  Allocations() = 0;
  const bool leased = program.TryGet(1) && program.Get(1).ok();
  const int allocated = Allocations();
  CHECK((leased && allocated == 0 && log->lines.empty()));
}

TEST_CASE_FIXTURE(Bet, "a policy that does not time the fallback always uses its code") {
  CHECK(Call(Define(hotforge::Lazy{}), 1, 100) == 100);
  CHECK(log->lines.empty());
}

}  // namespace
}  // namespace test::tuning

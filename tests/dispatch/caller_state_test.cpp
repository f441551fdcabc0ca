#include <cerrno>
#include <cfenv>

#include "fake.hpp"

namespace test::caller_state {
namespace {

/// Changes all that a call must hide.
void Disturb() {
  errno = ENOENT;
  std::feraiseexcept(FE_INEXACT | FE_UNDERFLOW);
}

struct DisturbingObserver : hotforge::Observer {
  void OnBuild(const hotforge::BuildEvent& /*event*/) override { Disturb(); }
  void OnTrial(const hotforge::TrialEvent& /*event*/) override { Disturb(), ++trials; }
  void OnEviction(const hotforge::EvictionEvent& /*event*/) override { Disturb(); }
  int trials = 0;
};

TEST_CASE_FIXTURE(Rig, "a call leaves errno and the floating-point flags as the function would") {
  const auto observer = std::make_shared<DisturbingObserver>();
  options.observer = observer;
  options.max_entries = 2;
  Cache cache(backend, hotforge::BreakEven{}, options);
  int left_by_function = 0;
  const auto run = [&](hotforge::Duration time) {
    clock->Advance(time);
    if (left_by_function != 0) errno = left_by_function;
  };
  FakeBackend::Source source = EchoSource([&](int) { return Disturb(), clock->Advance(31ms), absl::OkStatus(); });
  source.on_call = [&] { run(700us); };
  const auto echo = cache.Define<Echo>("echo", source, [&](int n) { return run(1003us), Negated(n); });
  int changed = 0;
  for (int call = 0; call < 2000; ++call) {
    left_by_function = call % 3 == 0 ? ERANGE : 0;
    std::feclearexcept(FE_ALL_EXCEPT);
    errno = EDOM;
    echo(call / 400).IgnoreError();
    changed += errno != (left_by_function != 0 ? ERANGE : EDOM) || std::fetestexcept(FE_ALL_EXCEPT) != 0 ? 1 : 0;
  }
  CHECK(changed == 0);
  CHECK((observer->trials == 5 && echo.Stats().evictions == 3));
}

}  // namespace
}  // namespace test::caller_state

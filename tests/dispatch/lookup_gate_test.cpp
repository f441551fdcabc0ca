#include "fake.hpp"

namespace test::gate {
namespace {

using hotforge::Duration;

/// Each walk of it takes time on a manual clock.
struct Tree {
  friend void HotforgeConstants(hotforge::Constants& keep, const Tree& tree) {
    tree.clock->Advance(tree.walk_time);
    keep(tree.number);
  }
  hotforge::testing::ManualClock* clock;
  Duration walk_time{};
  int number = 1;
};

/// Reading it takes time, as with a real one.
struct CostlyClock : hotforge::Clock {
  explicit CostlyClock(std::shared_ptr<hotforge::testing::ManualClock> given) : manual(std::move(given)) {}
  [[nodiscard]] Duration Now() const override { return manual->Advance(20ns), manual->Now(); }
  std::shared_ptr<hotforge::testing::ManualClock> manual;
};

/// Calls a program as a Jit does. The code returns 1, and the function 0.
template <class Marked>
struct GatedAs : Rig {
  std::int64_t Function() { return clock->Advance(function_time), 0; }

  std::int64_t Compile(const Specialization& spec) {
    watcher = hotforge::detail::KeyAccess::WatcherOf(spec);
    return clock->Advance(30ms), 1;
  }

  void RunCode() {
    watcher->exits += guards_fail ? 1U : 0U;
    clock->Advance(guards_fail ? function_time + 50ns : code_time);
  }

  /// Returns the time of the calls over that of as many calls of the function.
  double Call(int calls) {
    const Duration start = clock->Now();
    const auto function = [this](const Tree& /*tree*/) { return Function(); };
    const auto finish = [](absl::StatusOr<std::int64_t> result) { return result.value(); };
    for (int i = 0; i < calls; ++i)
      last = hotforge::detail::ProgramAccess::CallThroughGate(program, function, finish, tree);
    return std::chrono::duration<double>(clock->Now() - start) / (calls * function_time);
  }

  Duration function_time = 100us;
  Duration code_time = 10us;
  bool guards_fail = false;
  hotforge::detail::ExitWatcher* watcher = nullptr;
  Tree tree{clock.get()};
  std::int64_t last = 0;
  hotforge::Program<FakeBackend, std::int64_t(Marked)> program =
      Cache(backend, hotforge::BreakEven{}, {.warn = options.warn, .clock = std::make_shared<CostlyClock>(clock)})
          .template Define<std::int64_t(Marked)>(
              "f",
              {.compile = [this](const Specialization& spec) { return Compile(spec); },
               .on_call = [this] { RunCode(); }},
              [this](const Tree& /*tree*/) { return Function(); });
};
using Gated = GatedAs<Const<Tree>>;
using GatedStable = GatedAs<hotforge::Stable<Tree>>;

TEST_CASE_FIXTURE(Gated, "lookups that pay go on, with no warning") {
  tree.walk_time = 20us;
  Call(5000);
  CHECK(Call(5000) < 0.32);
  CHECK((last == 1 && warnings->Get().empty()));
}

TEST_CASE_FIXTURE(Gated, "a walk that takes longer than the function is soon skipped, with one warning") {
  tree.walk_time = 1ms;
  Call(2000);
  CHECK(Call(50'000) < 1.03);
  CHECK(program.Stats().hits + program.Stats().fallbacks + program.Stats().compiles == 52'000);
  REQUIRE(warnings->Get().size() == 1);
  CHECK_SAYS(warnings->Get()[0], "Stable");
  CHECK_SAYS(warnings->Get()[0], "Bind");
}

TEST_CASE_FIXTURE(Gated, "a walk that takes longer than the code saves is skipped until it no longer does") {
  code_time = 60us;
  tree.walk_time = 80us;
  Call(10'000);
  CHECK(Call(20'000) < 1.03);
  CHECK(warnings->Get().size() == 1);
  tree.walk_time = 5us;
  Call(30'000);
  CHECK(Call(5000) < 0.7);
  tree.walk_time = 80us;
  Call(10'000);
  CHECK(Call(20'000) < 1.03);
  CHECK(warnings->Get().size() == 1);
}

TEST_CASE_FIXTURE(Gated, "a closed gate opens for calls that have become long") {
  tree.walk_time = 1ms;
  Call(20'000);
  function_time = 20ms;
  Call(10'000);
  CHECK(Call(1000) < 0.1);
}

TEST_CASE_FIXTURE(Gated, "calls that a closed gate skips still earn their compile") {
  function_time = 2us;
  code_time = 200ns;
  tree.walk_time = 50us;
  Call(2000);
  REQUIRE(program.Stats().compiles == 0);
  tree.walk_time = 500ns;
  Call(150'000);
  CHECK(Call(1000) < 0.4);
}

TEST_CASE_FIXTURE(GatedStable, "code whose guards keep failing is skipped until they hold again") {
  function_time = 500ns;
  code_time = 100ns;
  Call(100'000);
  CHECK(Call(1000) < 0.3);
  guards_fail = true;
  Call(1'100'000);
  CHECK(Call(100'000) < 1.03);
  guards_fail = false;
  Call(100'000);
  CHECK(Call(1000) < 0.3);
  CHECK(warnings->Get().empty());
}

}  // namespace
}  // namespace test::gate

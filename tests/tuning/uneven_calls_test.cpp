#include <random>

#include "tuning_support.hpp"

namespace test::tuning {
namespace {

/// Gives the times of calls that are mostly short, now and then long, and sometimes preempted.
struct UnevenWork {
  Duration Next(Duration if_short, Duration if_long) {
    const Duration work = ++calls % period == 0 ? if_long : if_short;
    const Duration preempted = random() % 5000 == 0 ? Duration(random() % 4'000'000) : Duration();
    return work + work * static_cast<int>(random() % 20) / 100 + preempted;
  }

  unsigned period;
  std::mt19937 random;
  unsigned calls = 0;
};

/// Returns the tile that a search settles on, where tile 1 is the better on short calls and tile 2 on long ones.
int SettledTile(UnevenWork work, Duration short_call, Duration long_call) {
  Rig rig;
  const auto log = std::make_shared<TrialLog>();
  rig.options.observer = log;
  const auto run = [&](const Specialization& /*spec*/, int tile) {
    rig.clock->Advance(tile == 1 ? work.Next(short_call, 3 * long_call) : work.Next(2 * short_call, long_call));
    return tile;
  };
  const auto program =
      Cache(ScriptedBackend<int(int)>(), hotforge::Strict{}, rig.options).Define<int(Tuned<int, 1, 2>)>("f", {run});
  for (int call = 0; call < 40'000 && log->lines.size() < 2; ++call) program(1).IgnoreError();
  REQUIRE(log->lines.size() == 2);
  return *program(1);
}

TEST_CASE("a search goes by total time, which rare long calls can decide") {
  for (unsigned seed = 0; seed < 4; ++seed) {
    CAPTURE(seed);
    CHECK(SettledTile({20, std::mt19937(seed)}, 30ns, 50us) == 2);
    CHECK(SettledTile({300, std::mt19937(seed)}, 1us, 2ms) == 2);
    CHECK(SettledTile({20, std::mt19937(seed)}, 300us, 100ms) == 2);
    // Here the long calls are too rare to matter.
    CHECK(SettledTile({300, std::mt19937(seed)}, 10us, 200us) == 1);
  }
}

TEST_CASE("a search among calls of a millisecond ends within a hundred, even with a tie") {
  Rig rig;
  const auto log = std::make_shared<TrialLog>();
  rig.options.observer = log;
  const auto run = [&](const Specialization& /*spec*/, int tile) {
    return rig.clock->Advance(tile == 64 ? 100us : 1000us), tile;
  };
  const auto program = Cache(ScriptedBackend<int(int)>(), hotforge::Strict{}, rig.options)
                           .Define<int(Tuned<int, 4, 16, 64>)>("f", {run});
  for (int call = 0; call < 100; ++call) program(4).IgnoreError();
  CHECK(log->lines.size() == 3);
  CHECK(*program(4) == 64);
}

TEST_CASE("code is kept if it saves time in total, and only then") {
  for (const auto& [period, code_if_long, is_kept] :
       {std::tuple{20U, 20us, true}, {1500U, 20us, true}, {20U, 1200us, false}}) {
    CAPTURE(period);
    Rig rig;
    const auto log = std::make_shared<TrialLog>();
    rig.options.observer = log;
    UnevenWork work{period, std::mt19937(period)};
    const auto run = [&, if_long = code_if_long, wins = is_kept](const Specialization& /*spec*/, int n) {
      return rig.clock->Advance(work.Next(wins ? 90ns : 10ns, if_long)), n;
    };
    const auto fallback = [&](int n) { return rig.clock->Advance(work.Next(40ns, 600us)), Negated(n); };
    const auto program = Cache(ScriptedBackend<std::int64_t(int)>(), hotforge::BreakEven{}, rig.options)
                             .Define<Echo>("f", {run}, fallback);
    for (int call = 0; call < 1'000'000 && log->lines.empty(); ++call) program(1).IgnoreError();
    REQUIRE(log->lines.size() == 1);
    CHECK((*program(1) > 0) == is_kept);
    CHECK((log->times[0].first < log->times[0].second) == is_kept);
  }
}

}  // namespace
}  // namespace test::tuning

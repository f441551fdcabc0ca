#include <hotforge/export/prometheus.hpp>
#include <hotforge/export/table.hpp>
#include <hotforge/export/trace.hpp>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <thread>

#include "fake.hpp"

namespace test {
namespace {

using hotforge::BuildEvent;
using Strings = std::vector<std::string>;

constexpr std::string_view kAwkwardName = "a\"b\\c\nd\x1b\xff";
constexpr std::string_view kAwkwardNameAsUtf8 = "a\"b\\c\nd\x1b\xEF\xBF\xBD";

struct Listener : hotforge::Observer {
  void OnBuild(const BuildEvent& event) override {
    reasons.Add(event.why);
    if (on_build) on_build(event);
  }
  void OnFailure(const hotforge::FailureEvent& event) override { others.Add(event.status.ToString()); }
  void OnEviction(const hotforge::EvictionEvent& event) override { others.Add("evicted " + event.spec.ToString()); }
  void OnSlowCompile(const hotforge::SlowCompileEvent& event) override { others.Add(std::to_string(event.occasion)); }

  std::function<void(const BuildEvent&)> on_build;
  Lines reasons;
  Lines others;
};

struct ObservedRig : Rig {
  ObservedRig() { options.observer = listener; }

  /// Compiling `n` takes `n` seconds, and fails for 0.
  [[nodiscard]] FakeBackend::Source TimedSource() const {
    return EchoSource([this](int n) {
      clock->Advance(std::chrono::seconds(n));
      return n == 0 ? absl::InternalError("zero") : absl::OkStatus();
    });
  }

  std::shared_ptr<Listener> listener = std::make_shared<Listener>();
};

TEST_CASE("an observer gets each build, failure and eviction") {
  ObservedRig rig;
  rig.options.max_entries = 1;
  Cache cache(rig.backend, hotforge::Strict{}, rig.options);
  const auto echo = cache.Define<Echo>("echo", rig.TimedSource());
  CHECK(*echo(2) == 2);
  rig.listener->on_build = [](const BuildEvent& event) {
    CHECK(event.spec.ToString() == "echo(3)");
    CHECK((event.started == 2s && event.time == 3s && event.total_time == 5s));
    CHECK((event.compiles == 2 && !event.from_store));
  };
  CHECK((*echo(3) == 3 && !echo(0).ok()));
  CHECK(rig.listener->reasons.Get() == Strings{"", "echo: argument 0: 2 -> 3"});
  CHECK(rig.listener->others.Get() == Strings{"evicted echo(2)", "INTERNAL: echo(0): zero"});
  CHECK(cache.Stats().compile_time == 5s);
}

TEST_CASE("a recompile is explained against the nearest of the latest builds") {
  const ObservedRig rig;
  Cache cache(rig.backend, hotforge::Strict{}, rig.options);
  const auto matmul =
      cache.Define<std::int64_t(hotforge::Shaped<float, 2>, int, Const<std::string_view>)>("matmul", {});
  const auto why = [&](std::int64_t rows, std::int64_t columns, std::string_view mode) {
    matmul({nullptr, {rows, columns}}, 0, mode).IgnoreError();
    return rig.listener->reasons.Get().back();
  };
  CHECK(why(8, 64, "fast").empty());
  CHECK(why(9, 64, "exact") == R"(matmul: argument 0, dimension 0: 8 -> 9; argument 2: "fast" -> "exact")");
  CHECK(why(8, 65, "fast") == "matmul: argument 0, dimension 1: 64 -> 65");
  cache.Clear();
  CHECK(why(8, 64, "fast") == "matmul: built before, and since evicted or cleared");
  for (int rows = 100; rows < 132; ++rows) why(rows, 1, "");
  CHECK_SAYS(why(8, 66, "fast"), "dimension 0: 131 -> 8");
}

TEST_CASE("a build stands although its observer throws or calls the cache") {
  const ObservedRig rig;
  Cache cache(rig.backend, hotforge::Strict{}, rig.options);
  const auto echo = cache.Define<Echo>("echo", EchoSource());
  rig.listener->on_build = [&](const BuildEvent& event) {
    CHECK(*echo(event.spec.Constant<int>(0)) == event.spec.Constant<int>(0));
    CHECK(*echo(2) == 2);
    cache.Drain();
    CHECK(cache.Stats().entries == 2);
    throw std::runtime_error("observer");
  };
  CHECK(*echo(1) == 1);
  CHECK(cache.Stats().failures == 0);
}

TEST_CASE("an observer may wait for a later build of the key that it is being told of") {
  struct CallsAgain : hotforge::Observer {
    void OnBuild(const hotforge::BuildEvent& /*event*/) override {
      if (!told.exchange(true)) first();
    }
    std::atomic<bool> told = false;
    std::function<void()> first;
  };
  const auto observer = std::make_shared<CallsAgain>();
  Gate second_compile;
  Cache cache(FakeBackend{}, hotforge::Strict{}, {.observer = observer});
  const auto echo = cache.Define<Echo>("echo", EchoSource([&](int) {
                                         if (observer->told) second_compile.Pass(), std::this_thread::sleep_for(20ms);
                                         return absl::OkStatus();
                                       }));
  observer->first = [&] {
    cache.Clear();
    const std::jthread other([&] { CHECK(*echo(1) == 1); });
    second_compile.AwaitArrivals(1);
    second_compile.Open();
    CHECK_OK(echo(1).status());
  };
  CHECK(*echo(1) == 1);
}

TEST_CASE("a slow observer holds up neither hits nor other builds") {
  Gate gate;
  const ObservedRig rig;
  rig.listener->on_build = [&](const BuildEvent& event) {
    if (event.spec.Constant<int>(0) == 1) gate.Pass();
  };
  Cache cache(rig.backend, hotforge::Strict{}, rig.options);
  const auto echo = cache.Define<Echo>("echo", EchoSource());
  const std::jthread first([&] { CHECK(*echo(1) == 1); });
  gate.AwaitArrivals(1);
  CHECK((*echo(1) == 1 && *echo(2) == 2));
  gate.Open();
}

TEST_CASE("the slow-compile alarm fires during the compile, on the 1st, 2nd and 4th occasion") {
  const ObservedRig rig;
  Cache cache(rig.backend, hotforge::Strict{}, rig.options);
  const auto alarms = [&] { return rig.listener->others.Get(); };
  // The four overlap, so that the unreported third is noticed along with the fourth.
  Gate gate;
  const auto echo = cache.Define<Echo>("echo", GatedSource(gate));
  std::vector<std::jthread> callers;
  for (int n = 1; n <= 4; ++n) {
    callers.emplace_back([&, n] { CHECK(*echo(n) == n); });
    gate.AwaitArrivals(n);
  }
  rig.clock->Advance(119s);
  CHECK(alarms().empty());
  rig.clock->Advance(1s);
  CHECK(Eventually([&] { return alarms().size() == 3; }));
  CHECK(alarms() == Strings{"1", "2", "4"});
  CHECK_SAYS(rig.warnings->Get().at(0), "echo(1) has been compiling for 2m");
  gate.Open();
}

TEST_CASE("warnings go to stderr, one line each, unless silenced") {
  const auto stderr_with = [](hotforge::Options options) {
    options.slow_compile = {};
    return InChild([&] {
             Cache cache(FakeBackend{}, hotforge::Strict{}, options);
             const auto echo =
                 cache.Define<Echo>("echo", EchoSource([](int) { return absl::InternalError("a\nb"); }), Negated);
             return *echo(1) == -1 && *echo(2) == -2 ? 0 : 1;
           })
        .output;
  };
  CHECK(stderr_with({}) == "hotforge: echo(1): a\\nb; the fallback runs instead\n");
  CHECK(stderr_with({.warn = nullptr}).empty());
}

const std::vector<hotforge::ProgramStats>& SampleStats() {
  static const std::vector<hotforge::ProgramStats> kStats{
      {std::string(kAwkwardName), {.hits = 12345, .compiles = 2, .compile_time = 1500ms, .megamorphic = true}},
      {"twin", {.hits = 1}},
      {"twin", {.hits = 2}}};
  return kStats;
}

TEST_CASE("the table has one line a program, whatever its name") {
  CHECK(hotforge::FormatTable(SampleStats()) ==
        " hits  widened  fallbacks  compiles  store hits  failures  evictions  entries  bytes  compile ms  program\n"
        "12345        0          0         2           0         0          0        0      0        1500  "
        "a\"b\\c\\nd\\u001b\xEF\xBF\xBD (megamorphic)\n"
        "    1        0          0         0           0         0          0        0      0           0  twin\n"
        "    2        0          0         0           0         0          0        0      0           0  twin\n"
        "12348        0          0         2           0         0          0        0      0        1500  (all)\n");
}

TEST_CASE("Prometheus text escapes names and merges namesakes") {
  const std::string text = hotforge::FormatPrometheus(SampleStats());
  CHECK_SAYS(text, "hotforge_hits_total{program=\"twin\"} 3\n");
  CHECK_SAYS(text, "hotforge_compile_seconds_total{program=\"a\\\"b\\\\c\\nd\x1b\xEF\xBF\xBD\"} 1.500000000\n");
}

// Meson runs this case by name, and reports it as skipped where promtool is not installed.
TEST_CASE("promtool accepts the Prometheus text" * doctest::skip()) {
  const std::string text = hotforge::FormatPrometheus(SampleStats());
  // NOLINTNEXTLINE(bugprone-command-processor)
  std::FILE* promtool = popen("\"$HOTFORGE_TEST_PROMTOOL\" check metrics", "w");
  REQUIRE(promtool != nullptr);
  std::fputs(text.c_str(), promtool);
  CHECK(pclose(promtool) == 0);
}

TEST_CASE("the trace is JSON with a span for each of the latest builds") {
  ObservedRig rig;
  const auto recorder = std::make_shared<hotforge::TraceRecorder>(3);
  CHECK(nlohmann::json::parse(FormatTrace(*recorder))["traceEvents"].empty());
  rig.options.observer = recorder;
  rig.options.max_entries = 1;
  Cache cache(rig.backend, hotforge::Strict{}, rig.options);
  const auto echo = cache.Define<Echo>(std::string(kAwkwardName), rig.TimedSource());
  for (const int n : {1, 2, 0}) echo(n).IgnoreError();
  const auto events = nlohmann::json::parse(FormatTrace(*recorder))["traceEvents"];
  REQUIRE(events.size() == 3);
  CHECK(events[0]["name"].get<std::string>() == kAwkwardNameAsUtf8);
  CHECK((events[0]["ph"] == "X" && events[0]["ts"] == 1e6 && events[0]["dur"] == 2e6));
  CHECK((events[1]["cat"] == "eviction" && events[2]["cat"] == "failure"));
}

TEST_CASE("no Prometheus counter falls when a program is dropped, or defined again") {
  Cache<FakeBackend> cache;
  const auto define = [&](const std::string& name) {
    const EchoProgram echo = cache.Define<Echo>(name, EchoSource());
    for (int call = 0; call < 3; ++call) REQUIRE(echo(1).ok());
    return echo;
  };
  const auto text = [&] { return hotforge::FormatPrometheus(cache.StatsByProgram()); };
  define("q");
  const std::array lasting{define("q"), define("q")};
  define("q");
  define("old");
  for (int name = 0; name < 1024; ++name) define(std::to_string(name));
  const std::array again{define("old"), define("1")};

  CHECK_SAYS(text(), "hotforge_hits_total{program=\"q\"} 8\n");
  CHECK_SAYS(text(), "hotforge_entries{program=\"q\"} 2\n");
  CHECK_SAYS(text(), "hotforge_hits_total{program=\"1\"} 4\n");
  CHECK_SAYS(text(), "hotforge_hits_total{program=\"old\"} 2\n");
}

}  // namespace
}  // namespace test

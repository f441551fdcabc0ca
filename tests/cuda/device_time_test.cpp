// What the cache makes of the device's time. NVRTC is real, and the driver is the double, whose time is its own.
#include <hotforge/policy/break_even.hpp>
#include <hotforge/testing/manual_clock.hpp>

#include "double_support.hpp"

namespace test {
namespace {

std::string BytesOf(char value) { return value + std::string(3, '\0'); }

TEST_CASE_FIXTURE(OneDevice, "a capture during tuning gets the best code so far") {
  state.more_milliseconds = {{BytesOf(20), 19}};
  const auto tuned = cache.Define<absl::Status(Launch, int*, hotforge::Tuned<int, 1, 20>)>("f", StoreSource());
  // The capture comes at each point of the search in turn.
  for (int call = 0; call < 20; ++call) {
    CHECK_OK(tuned({stream}, nullptr, 1));
    CHECK_OK(stream.Synchronize());
    state.launches.clear();
    fake::BeginCapture(stream.handle());
    for (int i = 0; i < 5; ++i) CHECK_OK(tuned({stream}, nullptr, 1));
    CUgraph graph = fake::EndCapture(stream.handle());
    fake::Replay(graph, stream.handle());
    CHECK_OK(stream.Synchronize());
    fake::DestroyGraph(graph);
    REQUIRE(state.launches.size() == 5);
    for (const fake::Launched& launch : state.launches) CHECK(launch.arguments.back() == BytesOf(1));
  }
  CHECK(tuned.Stats().compiles == 2);
}

/// The host's clock stands still, so only the device's time can pay for a compile.
struct DeviceTime : OneDevice {
  hotforge::Options options{.clock = std::make_shared<hotforge::testing::ManualClock>()};
};

TEST_CASE_FIXTURE(DeviceTime, "a fallback's time on the device pays for a compile, and nobody waits to learn it") {
  state.more_milliseconds = {{BytesOf(9), 9}};
  hotforge::Cache paying(cuda::Backend::Create(device).value(), hotforge::BreakEven{}, options);
  const auto program =
      paying.Define<Store>("f", StoreSource(), [&](Launch launch, int* out, int) { return store(launch, out, 9); });
  for (int call = 0; call < 100; ++call) CHECK_OK(program({stream}, nullptr, 1));
  CHECK((program.Stats().compiles == 0 && state.launches.empty() && state.events <= 32));
  CHECK_OK(stream.Synchronize());
  for (int call = 0; call < 2; ++call) CHECK_OK(program({stream}, nullptr, 1));
  CHECK(program.Stats().compiles == 1);
}

TEST_CASE_FIXTURE(DeviceTime, "a signature's time on the device in a widened variant pays for its exact code") {
  state.parameter_sizes = {24, 4};
  state.more_milliseconds = {{BytesOf(9), 9}};
  hotforge::Cache paying(cuda::Backend::Create(device).value(), hotforge::Strict{}, options);
  const auto measure = paying.Define<Measure>("measure", MeasureSource());
  for (int n = 1; n <= 8; ++n) CHECK_OK(measure({stream}, {nullptr, {2, n}}, n));
  REQUIRE(measure.Stats().compiles == 5);
  for (int call = 0; call < 200; ++call) {
    CHECK_OK(measure({stream}, {nullptr, {2, 9}}, 9));
    CHECK_OK(stream.Synchronize());
  }
  CHECK(measure.Stats().compiles == 6);
}

}  // namespace
}  // namespace test

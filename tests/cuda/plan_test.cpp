// Plans against the driver's double. No kernel runs here.
#include <algorithm>
#include <cstring>

#include "cuda_plans.hpp"
#include "double_support.hpp"

namespace test::cuda_plans {
namespace {

struct WithPlans : OneDevice {
  Plans plans;
  decltype(DefineGather(plans, cache, store)) gather = DefineGather(plans, cache, store);
  int out = 0;
};

template <class T>
T* PointerIn(const fake::Launched& launch) {
  T* pointer = nullptr;
  std::memcpy(static_cast<void*>(&pointer), launch.arguments.at(0).data(), sizeof(void*));
  return pointer;
}

TEST_CASE_FIXTURE(WithPlans, "a tuple's addresses reach the device after the run's call has returned") {
  Runner runner(stream);
  CHECK_OK(gather(runner, &out));
  plans.Clear();
  cache.Clear();
  CHECK(state.launches.empty());
  CHECK_OK(stream.Synchronize());
  REQUIRE(state.launches.size() == 3);
  int* const* tuple = PointerIn<int*>(state.launches[2]);
  CHECK((tuple[0] == PointerIn<int>(state.launches[0]) && tuple[1] == PointerIn<int>(state.launches[1])));
  CHECK((tuple[0] != tuple[1] && tuple[2] != tuple[0] && tuple[2] != tuple[1]));
}

TEST_CASE_FIXTURE(WithPlans,
                  "when the stream fails, callbacks are skipped, and staging memory and the arena are freed") {
  bool called = false;
  const auto tell = plans.Define<absl::Status(Runner&)>(
      "tell", [&](Builder& b) { b.Callback("c", [&](const auto&) { called = true; }); });
  {
    Runner runner(stream);
    CHECK_OK(tell(runner));
    CHECK_OK(stream.Synchronize());
    CHECK(std::exchange(called, false));
    fake::QueueFault(stream.handle(cuda::Stream::Capture::kNever));
    CHECK_OK(gather(runner, &out));
    CHECK_OK(tell(runner));
  }
  CHECK(state.allocations == 1);
  CHECK_FALSE(stream.Synchronize().ok());
  CHECK((state.allocations == 0 && !called));
}

TEST_CASE_FIXTURE(WithPlans, "a callback that throws fails the stream") {
  Runner runner(stream);
  const auto describe = [](Builder& b) { b.Callback("c", [](const auto&) { throw std::runtime_error("why"); }); };
  CHECK_OK(plans.Define<absl::Status(Runner&)>("plan", describe)(runner));
  CHECK_SAYS(stream.Synchronize(), "why");
}

TEST_CASE_FIXTURE(WithPlans, "only a plan that is safe to replay is captured, and a refusal queues nothing") {
  const cuda::Buffer arena = device.Allocate(256).value();
  const auto relay = DefineRelay(plans, store);
  Runner own(stream);
  Runner supplied(stream, std::span(arena.data<std::byte>(), arena.size()));
  fake::BeginCapture(stream.handle());
  CHECK_SAYS(gather(supplied, &out), R"(step "pack" needs the host at each run, so it cannot be captured)");
  CHECK_SAYS(relay(own, &out), "an arena that outlives the graph");
  {
    const plan::Profiler profiler(supplied);
    CHECK_SAYS(relay(supplied, &out), "being profiled");
  }
  CHECK_OK(relay(supplied, &out));
  CUgraph graph = fake::EndCapture(stream.handle());
  plans.Clear();
  cache.Clear();
  device.Collect();
  for (int i = 0; i < 2; ++i) fake::Replay(graph, stream.handle());
  CHECK_OK(stream.Synchronize());
  CHECK(state.launches.size() == 2);
  fake::DestroyGraph(graph);
}

TEST_CASE_FIXTURE(WithPlans, "a profiler times steps by events, which it reuses; without one there are none") {
  using namespace std::chrono_literals;
  const auto relay = DefineRelay(plans, store);
  Runner runner(stream);
  CHECK_OK(relay(runner, &out));
  CHECK(std::ranges::count(state.calls, "cuEventRecord") == 0);
  plan::Profiler profiler(runner);
  for (int i = 0; i < 5; ++i) {
    CHECK_OK(relay(runner, &out));
    CHECK_OK(stream.Synchronize());
  }
  CHECK(profiler.Collect().value().plans.at(0).steps == std::vector<hotforge::Duration>{5ms, 5ms});
  CHECK(state.events == 3);
}

}  // namespace
}  // namespace test::cuda_plans

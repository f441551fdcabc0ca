// Against the driver's double, with real NVRTC. No kernel runs here.
#include <hotforge/store/directory.hpp>
#include <hotforge/stream/event_pool.hpp>
#include <hotforge/testing/stream_laws.hpp>
#include <optional>

#include "double_support.hpp"

namespace test {
namespace {

using Strings = std::vector<std::string>;
using CudaPool = hotforge::EventPool<cuda::Stream>;

const bool kHasNvrtc = SkipUnless(cuda::Backend::CreateOffline({.architecture = "sm_90"}).status());

TEST_CASE_FIXTURE(OneDevice, "CUDA streams keep the stream laws") {
  cuda::Stream two = cuda::Stream::Create(device).value();
  const cuda::Buffer memory = device.Allocate(hotforge::testing::kStreamLawBytes).value();
  CHECK_OK(hotforge::testing::CheckStreamLaws(stream, two, memory.data(),
                                              [](cuda::Stream& s) { fake::QueueFault(s.handle()); }));
}

TEST_CASE_FIXTURE(OneDevice,
                  "a hit only checks the context and launches, and a thread with no context can launch too") {
  CHECK_OK(store({stream}, nullptr, 7));
  CHECK(fake::Current() == nullptr);
  CHECK_OK(store({stream}, nullptr, 8));
  fake::SetCurrent(device.context());
  state.calls.clear();
  for (const int n : {7, 8, 8}) CHECK_OK(store({stream}, nullptr, n));
  CHECK((std::erase(state.calls, "cuCtxGetCurrent") == 3 && state.calls == Strings(3, "cuLaunchKernel")));
  CHECK_OK(stream.Synchronize());
  CHECK(state.launches.at(0).arguments == Strings{std::string(8, '\0'), std::string("\x07\0\0\0", 4)});
}

TEST_CASE_FIXTURE(OneDevice, "launches are tuned by events, which nobody waits for, and a refused one is made good") {
  const auto bytes = [](char value) { return value + std::string(3, '\0'); };
  state.more_milliseconds = {{bytes(1), 9}, {bytes(3), 4}, {bytes(4), 19}};
  fake::SetCurrent(device.context());
  const auto tuned = cache.Define<absl::Status(Launch, int*, hotforge::Tuned<int, 1, 2, 3, 4>)>("store", StoreSource());
  CHECK_OK(tuned({stream}, nullptr, 1));
  CHECK_OK(stream.Synchronize());
  state.fail_next["cuLaunchKernel"] = CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;  // The first launch of 2 gets this.
  CHECK_OK(tuned({stream}, nullptr, 1));

  fake::BeginCapture(stream.handle());
  CHECK_OK(tuned({stream}, nullptr, 1));
  CUgraph graph = fake::EndCapture(stream.handle());
  for (int round = 0; round < 4; ++round) {
    for (int i = 0; i < 100; ++i) CHECK_OK(tuned({stream}, nullptr, 1));
    CHECK(state.events <= 70);
    CHECK(std::ranges::count(state.calls, "cuEventSynchronize") == 0);
    CHECK_OK(stream.Synchronize());
  }
  fake::DestroyGraph(graph);
  CHECK(state.launches.size() == 402);  // The graph was never run.
  CHECK(state.launches.back().arguments.back() == bytes(3));
  CHECK((tuned.Stats().compiles == 4 && tuned.Stats().entries == 1));
}

TEST_CASE_FIXTURE(OneDevice, "a widened source is told what is known, and one that counts on more gets exact code") {
  hotforge::Cache quiet(cuda::Backend::Create(device).value(), hotforge::Strict{}, {.warn = nullptr});
  const auto careless = quiet.Define<hotforge::Widenable<Store>>("store", StoreSource(), {.widen_after = 1});
  for (int n = 0; n < 3; ++n) CHECK_OK(careless({stream}, nullptr, n));
  CHECK((careless.Stats().compiles == 3 && careless.Stats().failures == 1));
  state.parameter_sizes = {24, 4};
  const auto measure = cache.Define<Measure>("measure", MeasureSource());
  for (int n = 1; n <= 30; ++n) CHECK_OK(measure({stream}, {nullptr, {2, n}}, n));
  CHECK((measure.Stats().compiles == 5 && measure.Stats().failures == 0));
}

TEST_CASE_FIXTURE(OneDevice, "a launch is checked against the kernel and the device, and an empty grid does nothing") {
  CHECK_SAYS(store({stream, {1, 65536}}, nullptr, 1), "store(_, _, 1): the grid 1x65536x1 is not within");
  CHECK_SAYS(store({stream, {std::int64_t{1} << 32}}, nullptr, 1), "the grid");
  CHECK_SAYS(store({stream, {-1}}, nullptr, 1), "the grid");
  CHECK_SAYS(store({stream, {}, {32, 32}}, nullptr, 1), "1 to 512 threads");
  CHECK_SAYS(store({stream, {}, {0}}, nullptr, 1), "the block");
  CHECK_SAYS(store({stream, {}, {}, 227 << 10}, nullptr, 1), "shared memory");
  CHECK_SAYS(cache.Define<absl::Status(Launch, int, Const<int>)>("f", StoreSource())({stream}, 0, 1),
             "(8, 4) bytes, but the program passes (4, 4)");
  CHECK_OK(store({stream, {0}}, nullptr, 1));
  CHECK_OK(store({stream, {}, {}, 200 << 10}, nullptr, 1));
  CHECK_OK(stream.Synchronize());
  CHECK(state.launches.size() == 1);
}

TEST_CASE_FIXTURE(OneDevice, "an evicted module is unloaded only after its launches, with no need to synchronize") {
  CHECK_OK(store({stream}, nullptr, 1));
  cache.Clear();
  CHECK_OK(store({stream}, nullptr, 2));
  device.Collect();
  CHECK(state.modules == 2);
  fake::RunAll();
  device.Collect();
  CHECK(state.modules == 1);
}

TEST_CASE_FIXTURE(OneDevice, "a launch outlives the wrapper of a borrowed stream") {
  {
    cuda::Stream borrowed = cuda::Stream::Borrow(device, stream.handle()).value();
    CHECK_OK(store({borrowed}, nullptr, 1));
  }
  cache.Clear();
  device.Collect();
  CHECK((state.modules == 1 && state.launches.empty()));
  CHECK_OK(stream.Synchronize());
  device.Collect();
  CHECK(state.modules == 0);
}

TEST_CASE_FIXTURE(OneDevice, "nothing is unloaded during a capture, nor while a graph may replay it") {
  REQUIRE(store.Get({stream}, nullptr, 9).ok());
  fake::BeginCapture(stream.handle());
  CHECK_OK(store({stream}, nullptr, 1));
  cache.Clear();
  CHECK_OK(store({stream}, nullptr, 2));
  CHECK_SAYS(stream.Synchronize(), "being captured");
  CHECK_SAYS(hotforge::Upload(stream, nullptr, std::vector{1}), "cannot be captured");
  CHECK(state.modules == 3);
  CUgraph graph = fake::EndCapture(stream.handle());
  cache.Clear();
  device.Collect();
  CHECK(state.modules == 2);
  fake::Replay(graph, stream.handle());
  CHECK_OK(stream.Synchronize());
  CHECK(state.launches.size() == 2);
  fake::DestroyGraph(graph);
  device.Collect();
  CHECK(state.modules == 0);
}

TEST_CASE_FIXTURE(OneDevice, "a capture is known through any Device of its context, and is never spoiled") {
  cuda::Stream other = cuda::Stream::Create(cuda::Device::Open().value()).value();
  cuda::Event outside = stream.CreateEvent().value();
  CHECK_OK(stream.Record(outside));
  REQUIRE(store.Get({}, nullptr, 1).ok());
  fake::BeginCapture(other.handle());
  cache.Clear();
  device.Collect();
  CHECK(state.modules == 1);
  CHECK_SAYS(other.WaitFor(outside), "recorded outside it");
  std::vector<bool> told_ok;
  CHECK_SAYS(other.Then([&](const absl::Status& status) { told_ok.push_back(status.ok()); }), "being captured");
  CHECK(told_ok.empty());
  fake::DestroyGraph(fake::EndCapture(other.handle()));
  CHECK_OK(other.Synchronize());
  CHECK(told_ok == std::vector{false});
}

TEST_CASE_FIXTURE(OneDevice, "a wait that the driver refuses frees nothing") {
  const cuda::Buffer memory = device.Allocate(400).value();
  CHECK_OK(hotforge::Upload(stream, memory.data(), std::vector<int>(100, 7)));
  CHECK_OK(store({stream}, nullptr, 1));
  cache.Clear();
  state.fail_next["cuStreamSynchronize"] = CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
  CHECK_FALSE(stream.Synchronize().ok());
  device.Collect();
  CHECK(state.modules == 1);
}

TEST_CASE_FIXTURE(OneDevice, "an abandoned device makes no more driver calls") {
  CHECK_OK(store({stream}, nullptr, 1));
  device.Abandon();
  fake::ResetContext(device.context());
  state.calls.clear();
  CHECK_SAYS(store({stream}, nullptr, 1), "destroyed");
  CHECK_FALSE(stream.Synchronize().ok());
  cache.Clear();
  device.Collect();
  CHECK(std::ranges::count(state.calls, "cuGetErrorName") == std::ssize(state.calls));
}

TEST_CASE_FIXTURE(OneDevice, "a callback may own the last reference to code and memory") {
  const auto owned = [&] {
    return std::make_shared<std::pair<StoreProgram::Lease, cuda::Buffer>>(*store.Get({stream}, nullptr, 1),
                                                                          *device.Allocate(8));
  };
  CHECK_OK(stream.Then([held = owned()](const absl::Status&) {}));
  cache.Clear();
  fake::RunAll();
  CHECK_OK(stream.Synchronize());
  device.Collect();
  CHECK((state.modules == 0 && state.allocations == 0));
}

TEST_CASE_FIXTURE(OneDevice, "an upload's host copy lasts until the stream has passed it, or has failed") {
  const cuda::Buffer table = device.Allocate(64).value();
  const std::vector<void*> pointers(8, table.data());
  std::vector<void*> back(8);
  CHECK_OK(hotforge::Upload(stream, table.data(), pointers));
  CHECK_OK(stream.CopyOut(static_cast<void*>(back.data()), table.data(), 64));
  CHECK_OK(stream.Synchronize());
  CHECK(back == pointers);

  int calls = 0;
  state.fail_next["cuLaunchHostFunc"] = CUDA_ERROR_OUT_OF_MEMORY;
  CHECK_SAYS(hotforge::Upload(stream, table.data(), pointers), "queuing a callback");
  const auto count = [&calls](const absl::Status&) { ++calls; };
  CHECK_OK(stream.Then(count));
  CHECK_OK(stream.Synchronize());
  CHECK(calls == 1);
}

TEST_CASE_FIXTURE(OneDevice, "a call that the driver refuses leaves the stream usable, unless the context is ruined") {
  const cuda::Buffer memory = device.Allocate(4).value();
  for (const CUresult error : {CUDA_ERROR_INVALID_VALUE, CUDA_ERROR_INVALID_CLUSTER_SIZE, CUDA_ERROR_OUT_OF_MEMORY,
                               CUDA_ERROR_STREAM_CAPTURE_INVALIDATED}) {
    state.fail_next = {{"cuLaunchKernel", error}, {"cuMemsetD8Async", error}};
    CHECK_SAYS(store({stream}, nullptr, 1), "the launch failed");
    CHECK_SAYS(stream.Fill(memory.data(), 0, 4), "filling failed");
    CHECK_OK(store({stream}, nullptr, 1));
    CHECK_OK(stream.Synchronize());
  }
  state.fail_next["cuLaunchKernel"] = CUDA_ERROR_ILLEGAL_ADDRESS;
  for (int i = 0; i < 2; ++i) CHECK_SAYS(store({stream}, nullptr, 1), "ABORTED");
}

TEST_CASE_FIXTURE(OneDevice, "a wrapper that ends during a capture calls and destroys its callbacks") {
  const auto told_ok = std::make_shared<std::vector<bool>>();
  const auto tell = [&] { return [told_ok](const absl::Status& status) { told_ok->push_back(status.ok()); }; };
  {
    cuda::Stream borrowed = cuda::Stream::Borrow(device, stream.handle()).value();
    CHECK_OK(borrowed.Then(tell()));
    fake::BeginCapture(stream.handle());
    CHECK_SAYS(borrowed.Then(tell()), "being captured");
  }
  CHECK((*told_ok == std::vector{true, false} && told_ok.use_count() == 1));
  fake::DestroyGraph(fake::EndCapture(stream.handle()));
}

TEST_CASE_FIXTURE(Referee, "two devices each launch their own module, from one compile with its launch settings") {
  const TemporaryDirectory folder;
  std::uint64_t compiles = 0;
  std::vector<cuda::Stream> streams;
  for (const int ordinal : {0, 1}) {
    const cuda::Device device = cuda::Device::Open(ordinal).value();
    cuda::Stream& stream = streams.emplace_back(cuda::Stream::Create(device).value());
    hotforge::Cache cache(cuda::Backend::Create(device).value(), hotforge::Strict{},
                          {.store = std::make_shared<hotforge::DirectoryStore>(folder.path())});
    for (const int carveout : {25, -1}) {
      cuda::Source source = StoreSource();
      source.shared_memory_carveout = carveout;
      const auto store = cache.Define<Store>("store", source);
      CHECK_OK(store({stream, {}, {}, 100 << 10}, nullptr, 1));
      CHECK_OK(stream.Synchronize());
      CHECK((state.launches.back().context_id == stream.device_id() && state.launches.back().carveout == carveout));
      if (ordinal == 1) CHECK_SAYS(store({streams[0]}, nullptr, 1), "another context");
    }
    compiles += cache.Stats().compiles;
  }
  CHECK(compiles == 2);
  CHECK_SAYS(cuda::Device::Open(2).status(), "NOT_FOUND: opening device 2");
}

TEST_CASE_FIXTURE(OneDevice, "after a context is remade at the same address, no stale handle is used") {
  const CudaPool pool(stream);
  const auto event = pool.AllocateAndRecord(stream).value();
  CHECK_OK(store({stream}, nullptr, 1));
  fake::ResetContext(device.context());

  const cuda::Device remade = cuda::Device::Borrow(device.context()).value();
  cuda::Stream fresh = cuda::Stream::Create(remade).value();
  CHECK_SAYS(store({fresh}, nullptr, 1), "another context");
  CHECK_SAYS(event.WaitOn(fresh), "destroyed");
  CHECK_SAYS(pool.Allocate(fresh).status(), "not of this event pool's device");
  CHECK_OK(hotforge::Cache(cuda::Backend::Create(remade).value())
               .Define<Store>("store", StoreSource())({fresh}, nullptr, 1));
}

TEST_CASE_FIXTURE(Referee, "a ruined context is not blamed on a stored record") {
  const TemporaryDirectory folder;
  const cuda::Device device = cuda::Device::Open().value();
  cuda::Stream stream = cuda::Stream::Create(device).value();
  hotforge::Cache cache(cuda::Backend::Create(device).value(), hotforge::Strict{},
                        {.store = std::make_shared<hotforge::DirectoryStore>(folder.path())});
  const auto store = cache.Define<Store>("store", StoreSource());
  CHECK_OK(store({stream}, nullptr, 1));
  fake::QueueFault(stream.handle());
  CHECK_SAYS(stream.Synchronize(), "ABORTED");
  cache.Clear();
  CHECK_SAYS(store({stream}, nullptr, 1), "ABORTED");
  CHECK(cache.Stats().store_errors == 0);
}

TEST_CASE_FIXTURE(OneDevice, "an event that fails takes no number and never enters the pool") {
  std::optional<CudaPool> pool(stream);
  state.fail_next["cuEventCreate"] = CUDA_ERROR_OUT_OF_MEMORY;
  CHECK_SAYS(pool->AllocateAndRecord(stream).status(), "creating an event");
  cuda::Stream doomed = cuda::Stream::Create(device).value();
  state.fail_next["cuEventRecord"] = CUDA_ERROR_UNKNOWN;
  CHECK_SAYS(pool->AllocateAndRecord(doomed).status(), "recording an event");
  CHECK(state.events == 0);
  const auto survivor = pool->AllocateAndRecord(stream).value();
  CHECK(survivor.sequence() == 1);
  pool.reset();
  CHECK_OK(survivor.Synchronize());
}

TEST_CASE_FIXTURE(OneDevice, "a pooled event comes and goes with no driver call, unless reuse is off") {
  for (const bool reuse : {true, false}) {
    const CudaPool pool(stream, {.reuse = reuse});
    REQUIRE(pool.Allocate(stream).ok());
    state.calls.clear();
    REQUIRE(pool.Allocate(stream).ok());
    CHECK(state.calls.empty() == reuse);
  }
}

}  // namespace
}  // namespace test

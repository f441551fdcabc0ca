// On a real GPU: launches, streams, graphs, contexts and unloading.
#include <hotforge/stream/event_pool.hpp>
#include <hotforge/testing/stream_laws.hpp>

#include "gpu_fixture.hpp"

namespace test::cuda_plans {
namespace {

TEST_CASE_FIXTURE(Gpu, "launches are checked, and shared memory over 48 KiB works") {
  const auto deep = cache.Define<absl::Status(Launch, int*, int)>("deep", cuda::FromCuda(R"(
    __global__ void __launch_bounds__(64) F(int* p, int last) { extern __shared__ volatile int s[]; s[last] = last; *p = s[last]; })",
                                                                                         "F"));
  CHECK_OK(deep({stream, {}, {}, 64 << 10}, out, 16'383));
  CHECK_OK(deep({stream, {0}}, nullptr, 0));
  CHECK_SAYS(deep({stream, {}, {65}}, out, 0), "1 to 64 threads");
  CHECK_SAYS(deep({stream, {}, {}, 1 << 20}, out, 0), "shared memory");
  CHECK_SAYS(cache.Define<absl::Status(Launch, int*, Const<long>)>("f", StoreSource())({stream}, out, 1),
             "(8, 4) bytes");
  CHECK(Result() == 16'383);
}

TEST_CASE_FIXTURE(Gpu, "kernels that are evicted while queued or running still finish") {
  const auto add = cache.Define<Store>("add", cuda::FromCuda(R"(
    __global__ void F(int* p, int) {
      for (const long long start = clock64(); clock64() - start < 100000000;) {}
      atomicAdd(p, hotforge::arg2::value);
    })",
                                                             "F"));
  CHECK_OK(stream.Fill(out, 0, 4));
  CHECK_OK(stream.Synchronize());
  OnThreads(2, [&](int) {
    cuda::Stream own = cuda::Stream::Create(device).value();
    for (int n = 1; n <= 10; ++n) CHECK_OK(add({own}, out, n));
  });
  CHECK(Result() == 110);
  CHECK(cache.Stats().evictions >= 8);
}

TEST_CASE_FIXTURE(Gpu, "a graph replays after its kernels were compiled, and evicted, during its capture") {
  const auto add = cache.Define<Store>(
      "add", cuda::FromCuda("__global__ void F(int* p, int) { *p += hotforge::arg2::value; }", "F"));
  cuda::Stream side = cuda::Stream::Create(device).value();
  const hotforge::EventPool pool(stream);
  CHECK_OK(store({stream}, out, 0));
  MUST(DRIVER(cuCtxSetCurrent)(device.context()));
  MUST(DRIVER(cuStreamBeginCapture)(stream.handle(), CU_STREAM_CAPTURE_MODE_GLOBAL));
  for (int n = 1; n <= 4; ++n) CHECK_OK(add({stream}, out, n));
  CHECK_OK(pool.AllocateAndRecord(stream)->WaitOn(side));
  OnThreads(1, [&](int) { CHECK_OK(add({side}, out, 5)); });
  CHECK_OK(pool.AllocateAndRecord(side)->WaitOn(stream));
  cache.Clear();
  device.Collect();
  CHECK_SAYS(hotforge::Upload(stream, out, std::vector{1}), "cannot be captured");
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  MUST(DRIVER(cuStreamEndCapture)(stream.handle(), &graph));
  MUST(DRIVER(cuGraphInstantiateWithFlags)(&executable, graph, 0));
  MUST(DRIVER(cuGraphDestroy)(graph));
  for (const int total : {15, 30}) {
    CHECK(store.Get({stream}, out, total).ok());  // A load collects, and could reuse a freed module's memory.
    MUST(DRIVER(cuGraphLaunch)(executable, stream.handle()));
    CHECK(Result() == total);
  }
  MUST(DRIVER(cuGraphExecDestroy)(executable));
  MUST(DRIVER(cuCtxSetCurrent)(nullptr));
}

TEST_CASE_FIXTURE(Gpu, "the caller's null stream works from a thread with no context") {
  cuda::Stream legacy = cuda::Stream::Borrow(device, nullptr).value();
  OnThreads(1, [&](int) { CHECK_OK(store({legacy}, out, 3)); });
  CHECK(Download<int>(legacy, cell).at(0) == 3);
}

TEST_CASE_FIXTURE(Gpu, "a plan with a tuple runs on two streams, after its kernels are evicted, and is timed") {
  Plans plans;
  const auto gather = DefineGather(plans, cache, store);
  cuda::Stream second = cuda::Stream::Create(device).value();
  Runner one(stream);
  Runner two(second);
  plan::Profiler profiler(one);
  std::array<int, 40> results{};
  for (std::size_t i = 0; i < results.size(); ++i) {
    CHECK_OK(gather(i % 2 == 0 ? one : two, &results[i]));
    cache.Clear();
  }
  CHECK_OK(second.Synchronize());
  const plan::Profile profile = profiler.Collect().value();
  CHECK(std::ranges::count(results, 34) == 40);
  CHECK(profile.plans.at(0).runs == 20);
  CHECK(std::ranges::min(profile.plans.at(0).steps) > hotforge::Duration::zero());
}

cuda::Source GridSyncSource() {
  return cuda::FromCuda(R"(#include <cooperative_groups.h>
    __device__ int arrived;
    __global__ void F(int* p, int) {
      atomicAdd(&arrived, 1);
      cooperative_groups::this_grid().sync();
      if (blockIdx.x + threadIdx.x == 0) *p = atomicExch(&arrived, 0);
    })",
                        "F");
}

TEST_CASE_FIXTURE(Gpu, "a kernel can sync its grid") {
  CHECK_OK(cache.Define<Store>("sync", GridSyncSource())({stream, {8}, {32}}, out, 0));
  CHECK(Result() == 256);
}

TEST_CASE_FIXTURE(Gpu, "a driver error for too large a cooperative grid leaves the stream usable") {
  CHECK_SAYS(cache.Define<Store>("sync", GridSyncSource())({stream, {1 << 20}, {32}}, out, 0), "TOO_LARGE");
  CHECK_OK(store({stream}, out, 5));
  CHECK(Result() == 5);
}

TEST_CASE_FIXTURE(Gpu, "clusters have the size that the kernel or the launch gives") {
  if (device.compute_capability() < 90) return;
  const auto with = [&](const std::string& attribute) {
    return cache.Define<Store>(
        "cluster",
        cuda::FromCuda("__global__ void " + attribute + " F(int* p, int) { *p = __clusterSizeInBlocks(); }", "F"));
  };
  const auto fixed = with("__cluster_dims__(hotforge::arg2::value)");
  CHECK_SAYS(fixed({stream, {3}}, out, 2), "does not divide");
  for (const int blocks : {2, device.compute_capability() < 120 ? 16 : 8}) {
    CHECK_OK(fixed({stream, {32}}, out, blocks));
    CHECK(Result() == blocks);
    for (const char* attribute : {"", "__cluster_dims__()"}) {
      CHECK_OK(stream.Fill(out, 0, sizeof(int)));
      CHECK_OK(with(attribute)({.stream = stream, .grid = {32}, .cluster = {blocks}}, out, 0));
      CHECK(Result() == blocks);
    }
  }
}

CUcontext NewContext() {
  CUcontext context = nullptr;
  // The oldest form, which CUDA 12 and 13 both export.
  const auto create = reinterpret_cast<CUresult (*)(CUcontext*, unsigned, CUdevice)>(
      dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuCtxCreate_v2"));
  MUST(create(&context, 0, 0));
  return context;
}

TEST_CASE_FIXTURE(Gpu, "a second context has modules of its own, and may be destroyed first") {
  CUcontext context = NewContext();
  const cuda::Device other = cuda::Device::Borrow().value();
  cuda::Stream other_stream = cuda::Stream::Create(other).value();
  const cuda::Buffer other_cell = other.Allocate(4).value();
  const auto other_store = hotforge::Cache(cuda::Backend::Create(other).value()).Define<Store>("store", StoreSource());
  CHECK_OK(store({stream}, out, 1));
  CHECK_OK(other_store({other_stream}, other_cell.data<int>(), 2));
  CHECK_SAYS(store({other_stream}, out, 1), "another context");
  CHECK((Result() == 1 && Download<int>(other_stream, other_cell).at(0) == 2));
  other.Abandon();
  MUST(DRIVER(cuCtxDestroy)(context));
  CHECK_FALSE(other_stream.Synchronize().ok());
}

// Last, and apart: a fault ruins the process's CUDA, and is an error to compute-sanitizer.
TEST_CASE_FIXTURE(Gpu, "CUDA streams keep the stream laws, through a real fault") {
  cuda::Stream two = cuda::Stream::Create(device).value();
  const cuda::Buffer memory = device.Allocate(hotforge::testing::kStreamLawBytes).value();
  CHECK_OK(hotforge::testing::CheckStreamLaws(stream, two, memory.data(),
                                              [&](cuda::Stream& s) { CHECK_OK(store({s}, nullptr, 1)); }));
}

}  // namespace
}  // namespace test::cuda_plans

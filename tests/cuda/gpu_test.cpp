// On a real GPU. With none, the program reports itself skipped.
#include <bit>
#include <cmath>
#include <hotforge/policy/async.hpp>
#include <hotforge/store/directory.hpp>
#include <hotforge/stream/event_pool.hpp>
#include <hotforge/testing/stream_laws.hpp>
#include <random>

#include "cuda_plans.hpp"
#include "real_driver.hpp"

namespace test::cuda_plans {
namespace {

// Held throughout, since making a context takes a second.
const auto kDevice = cuda::Device::Open();
const bool kHasGpu = SkipUnless(kDevice.status());

template <class T>
std::vector<T> Download(cuda::Stream& stream, const cuda::Buffer& buffer) {
  std::vector<T> values(buffer.size() / sizeof(T));
  CHECK_OK(stream.CopyOut(values.data(), buffer.data(), buffer.size()));
  CHECK_OK(stream.Synchronize());
  return values;
}

struct Gpu {
  [[nodiscard]] int Result() { return Download<int>(stream, cell).at(0); }

  cuda::Device device = *kDevice;
  cuda::Stream stream = cuda::Stream::Create(device).value();
  cuda::Buffer cell = device.Allocate(sizeof(int)).value();
  int* out = cell.data<int>();
  hotforge::Cache<cuda::Backend> cache{cuda::Backend::Create(device).value(), {}, {.max_entries = 2}};
  StoreProgram store = cache.Define<Store>("store", StoreSource());
};

TEST_CASE_FIXTURE(Gpu, "tuning finds the kernel that takes the least time on the device") {
  const auto spin = cache.Define<absl::Status(Launch, int*, hotforge::Tuned<int, 900, 100, 500>)>(
      "spin", cuda::FromCuda(R"(__global__ void Spin(int* out, int) {
        for (const long long end = clock64() + 1000 * hotforge::arg2::value; clock64() < end;) {}
        *out = hotforge::arg2::value;
      })",
                             "Spin"));
  int last = 0;
  for (int call = 0; call < 100; ++call, last = Result()) CHECK_OK(spin({stream}, out, 900));
  CHECK(last == 100);
}

TEST_CASE_FIXTURE(Gpu, "an unchanged kernel with CUB and a tuned tiling gives the same sum for every candidate") {
  cuda::Source source = cuda::FromCuda(R"(#include <cub/block/block_reduce.cuh>
    template <int kThreads>
    __global__ void __launch_bounds__(kThreads) Count(int* __restrict__ out, int n, int step, int) {
      using Reduce = cub::BlockReduce<int, kThreads>;
      __shared__ typename Reduce::TempStorage storage;
      const int i = blockIdx.x * blockDim.x + threadIdx.x;
      const int sum = Reduce(storage).Sum(i < n && i % step == 0);
      if (threadIdx.x == 0) atomicAdd(out, sum);
    })",
                                       "Count<hotforge::arg4::value>");
  source.tiling = [](const hotforge::Specialization& spec) {
    return cuda::Tiling{.tile = {spec.Constant<int>(4)}, .block = {spec.Constant<int>(4)}};
  };
  hotforge::Cache roomy(cuda::Backend::Create(device).value());
  const auto count =
      roomy.Define<absl::Status(Launch, int*, int, Const<int>, hotforge::Tuned<int, 64, 256, 1024>)>("count", source);
  CHECK_OK(stream.Fill(out, 0, sizeof(int)));
  for (int call = 1; call <= 1200; ++call) {
    CHECK_OK(count({stream, {100'000}}, out, 100'000, 7, 64));
    REQUIRE(Result() == call * 14'286);
  }
  CHECK(count.Stats().compiles == 3);
}

TEST_CASE_FIXTURE(Gpu, "a keyed block and a view's extents are what the launch gives") {
  const auto digits = cache.Define<absl::Status(cuda::ConstBlockLaunch, hotforge::Shaped<int, 2>)>(
      "digits", cuda::FromCuda(R"(__global__ void F(hotforge::View<int, 2> v) {
        *v.data = 1000 * blockDim.x + 100 * blockDim.y + 10 * v.extents[0] + v.extents[1];
      })",
                               "F"));
  for (const int n : {1, 2}) {
    CHECK_OK(digits({stream, {}, {n, 3}}, {out, {4, n}}));
    CHECK(Result() == 1001 * n + 340);
  }
}

TEST_CASE_FIXTURE(Gpu, "a convolution matches the CPU bit for bit, cold and from a store") {
  const TemporaryDirectory folder;
  std::mt19937 random(1);
  std::vector<float> x(10'006);
  std::vector<float> taps(7);
  for (auto* values : {&x, &taps})
    std::ranges::generate(*values, [&] { return std::uniform_real_distribution(-1.F, 1.F)(random); });
  std::vector<float> want(10'000);
  for (std::size_t i = 0; i < want.size(); ++i) {
    for (std::size_t j = 0; j < taps.size(); ++j) want[i] += taps[j] * x[i + j];
  }
  const cuda::Buffer in = device.Allocate(x.size() * 4).value();
  const cuda::Buffer got = device.Allocate(want.size() * 4).value();
  CHECK_OK(hotforge::Upload(stream, in.data(), x));
  for (const bool cold : {true, false}) {
    hotforge::Cache stored(cuda::Backend::Create(device, {.contract = false}).value(), hotforge::Strict{},
                           {.store = std::make_shared<hotforge::DirectoryStore>(folder.path())});
    const auto convolve =
        stored.Define<absl::Status(Launch, const float*, hotforge::Shaped<float, 1>, Const<std::span<const float>>)>(
            "convolve", cuda::FromCuda(R"(
      __global__ void Convolve(const float* x, hotforge::View<float, 1> y) {
        const long long i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i >= hotforge::arg2::extents[0] || y.extents[0] != hotforge::arg2::extents[0]) return;
        float sum = 0;
        for (int j = 0; j < hotforge::arg3::size; ++j) sum += hotforge::arg3::values[j] * x[i + j];
        y.data[i] = sum;
      })",
                                       "Convolve"));
    CHECK_OK(stream.Fill(got.data(), 0, got.size()));
    CHECK_OK(convolve({stream, {40}, {256}}, in.data<float>(), {got.data<float>(), {10'000}}, taps));
    CHECK(Download<float>(stream, got) == want);
    CHECK(stored.Stats().compiles == (cold ? 1 : 0));
  }
}

TEST_CASE_FIXTURE(Gpu, "constants arrive bit for bit, and text stays text") {
  const auto bits = cache.Define<absl::Status(Launch, int*, Const<float>)>(
      "bits", cuda::FromCuda("__global__ void F(float* p, float) { *p = hotforge::arg2::value; }", "F"));
  for (const unsigned pattern : {0x80000000U, 1U, 0xFF800000U, 0x3DCCCCCDU, 0x7FC01234U, 0xFFC00000U}) {
    CHECK_OK(bits({stream}, out, std::bit_cast<float>(pattern)));
    CHECK(std::bit_cast<unsigned>(Result()) == pattern);
  }
  const auto pick = cache.Define<absl::Status(Launch, int*, Const<std::string_view>, int)>(
      "pick",
      cuda::FromCuda("__global__ void F(int* p, int i) { *p = (unsigned char)hotforge::arg2::values[i]; }", "F"));
  CHECK_OK(pick({stream}, out, "\"};\n#error\xff", 10));
  CHECK(Result() == 0xFF);
  CHECK_OK(store({stream}, out, INT32_MIN));
  CHECK(Result() == INT32_MIN);
}

TEST_CASE_FIXTURE(Gpu, "PTX runs") {
  const auto write = [](const hotforge::Specialization& spec) {
    return ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry F(.param .u64 p, .param .u32 n) {\n.reg "
           ".u64 a;\nld.param.u64 a, [p];\nst.u32 [a], " +
           std::to_string(spec.Constant<int>(2)) + ";\nret;\n}";
  };
  CHECK_OK(cache.Define<Store>("ptx", cuda::FromPtx(write, "F"))({stream}, out, 42));
  CHECK(Result() == 42);
  CHECK_SAYS(cache.Define<Store>("ptx", cuda::FromPtx(write, "G"))({stream}, out, 42), "kernel G");
}

// compute-sanitizer reports each error of the driver's, so scripts/gpu-run leaves out the cases with these words.
TEST_CASE_FIXTURE(Gpu, "a driver error for bad PTX carries the log") {
  CHECK_SAYS(cache.Define<Store>("ptx", cuda::FromPtx(".version 7.0\n.target sm_75\nnonsense", "F"))({stream}, out, 1),
             "nonsense");
}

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

TEST_CASE_FIXTURE(Gpu,
                  "a captured plan replays after it is gone, and a tuple is refused without spoiling the capture") {
  const cuda::Buffer arena = device.Allocate(256).value();
  Runner runner(stream, std::span(arena.data<std::byte>(), arena.size()));
  MUST(DRIVER(cuCtxSetCurrent)(device.context()));
  MUST(DRIVER(cuStreamBeginCapture)(stream.handle(), CU_STREAM_CAPTURE_MODE_GLOBAL));
  {
    Plans plans;
    int on_host = 0;
    CHECK_SAYS(DefineGather(plans, cache, store)(runner, &on_host), "cannot be captured");
    CHECK_OK(DefineRelay(plans, store)(runner, out));
  }
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  MUST(DRIVER(cuStreamEndCapture)(stream.handle(), &graph));
  MUST(DRIVER(cuGraphInstantiateWithFlags)(&executable, graph, 0));
  MUST(DRIVER(cuGraphDestroy)(graph));
  cache.Clear();
  device.Collect();
  for (int replay = 0; replay < 2; ++replay) {
    CHECK_OK(stream.Fill(out, 0, sizeof(int)));
    MUST(DRIVER(cuGraphLaunch)(executable, stream.handle()));
    CHECK(Result() == 5);
  }
  MUST(DRIVER(cuGraphExecDestroy)(executable));
  MUST(DRIVER(cuCtxSetCurrent)(nullptr));
}

TEST_CASE_FIXTURE(Gpu, "a widened kernel serves every length, until a reported cost has paid for exact code") {
  const auto measure = cache.Define<Measure>("measure", MeasureSource(), {.time_calls = false});
  for (int n = 1; n <= 30; ++n) {
    CHECK_OK(measure({stream}, {out, {2, n}}, n));
    CHECK(Result() == (n <= 4 ? 1 : -1) * (20'000 + 101 * n));
  }
  CHECK(measure.Stats().compiles == 5);
  measure.ReportCost(std::chrono::minutes(1), {}, {nullptr, {2, 9}}, 9);
  CHECK_OK(measure({stream}, {out, {2, 9}}, 9));
  CHECK(Result() == 20'909);
}

TEST_CASE_FIXTURE(Gpu, "a product is fused as under nvcc") {
  const auto fused = cache.Define<absl::Status(Launch, int*, float, Const<float>)>(
      "fused", cuda::FromCuda("__global__ void F(float* p, float x, float c) { *p = x * x + c; }", "F"));
  const float x = 1 + 0x1p-12F;
  CHECK_OK(fused({stream}, out, x, -1));
  CHECK(std::bit_cast<float>(Result()) == std::fma(x, x, -1.0F));
}

TEST_CASE_FIXTURE(Gpu, "signatures share their variables through evictions, and the host reads and writes them") {
  cuda::Source source = cuda::FromCuda(R"(
    __device__ int launches, pool[8] = {100};
    __device__ int* cursor = pool;
    __constant__ int weights[4], offsets[2] = {0, 1000};
    __device__ __managed__ int managed = 1;
    __device__ __noinline__ int At(const int* table, int i) { return table[i]; }
    __global__ void Tick(int* out, int n) {
      cursor[1] = cursor[0];
      *out = At(weights, n) + offsets[managed] + *++cursor + ++launches;
    })",
                                       "Tick");
  source.variables = {"weights", "launches"};
  const auto tick = cache.Define<Store>("tick", source);
  std::array weights{10, 20, 30, 40};
  CHECK_OK(source.variables.Write(stream, "weights", weights.data(), sizeof weights));
  for (int n = 0; n < 4; ++n) {
    CHECK_OK(tick({stream}, out, n));
    CHECK(Result() == 1100 + 11 * (n + 1));
  }
  weights[3] = 50'000;
  CHECK_OK(source.variables.Write(stream, "weights", weights.data(), sizeof weights));
  CHECK_OK(tick({stream}, out, 3));
  int launches = 0;
  CHECK_OK(source.variables.Read(stream, "launches", &launches, sizeof launches));
  CHECK((Result() == 51'105 && launches == 5 && cache.Stats().evictions > 0));
}

TEST_CASE_FIXTURE(Gpu, "a static local, and a variable in PTX, are shared too") {
  const auto in_ptx = cuda::FromPtx(R"(.version 7.0
    .target sm_75
    .address_size 64
    .global .u32 count;
    .visible .entry F(.param .u64 p, .param .u32 n) {
      .reg .u64 a; .reg .u32 r;
      ld.param.u64 a, [p]; atom.global.add.u32 r, [count], 1; st.u32 [a], r; ret;
    })",
                                    "F");
  hotforge::Cache quiet(cuda::Backend::Create(device).value(), hotforge::Strict{}, {.warn = nullptr});
  for (const cuda::Source& source :
       {in_ptx, cuda::FromCuda("__global__ void F(int* p, int) { static int count; *p = count++; }", "F")}) {
    const auto count = quiet.Define<Store>("count", source);
    for (int n = 0; n < 3; ++n) {
      CHECK_OK(count({stream}, out, n));
      CHECK(Result() == n);
    }
  }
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

/// Writes its constant, after that many millions of cycles.
cuda::Source SpinSource() {
  return cuda::FromCuda(
      "__global__ void F(int* p, int n) { for (long long end = clock64() + 1000000LL * n; clock64() < end;) {} *p = n; "
      "}",
      "F");
}

TEST_CASE_FIXTURE(Gpu, "a graph that is captured during tuning has the best code so far") {
  const auto spin = cache.Define<absl::Status(Launch, int*, hotforge::Tuned<int, 1, 20>)>("spin", SpinSource());
  const cuda::Buffer ran = device.Allocate(40 * sizeof(int)).value();
  for (int call = 0; call < 3; ++call, static_cast<void>(Result())) CHECK_OK(spin({stream}, out, 1));
  MUST(DRIVER(cuCtxSetCurrent)(device.context()));
  MUST(DRIVER(cuStreamBeginCapture)(stream.handle(), CU_STREAM_CAPTURE_MODE_GLOBAL));
  for (int i = 0; i < 40; ++i) CHECK_OK(spin({stream}, ran.data<int>() + i, 1));
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  MUST(DRIVER(cuStreamEndCapture)(stream.handle(), &graph));
  MUST(DRIVER(cuGraphInstantiateWithFlags)(&executable, graph, 0));
  MUST(DRIVER(cuGraphLaunch)(executable, stream.handle()));
  CHECK(Download<int>(stream, ran) == std::vector(40, 1));
  MUST(DRIVER(cuGraphExecDestroy)(executable));
  MUST(DRIVER(cuGraphDestroy)(graph));
  MUST(DRIVER(cuCtxSetCurrent)(nullptr));
}

TEST_CASE_FIXTURE(Gpu, "code from the background is loaded once the streams are idle") {
  hotforge::Cache patient(cuda::Backend::Create(device, {.max_load_delay = hotforge::Duration::max()}).value(),
                          hotforge::Async{hotforge::Strict{}});
  const auto spin = patient.Define<Store>("spin", SpinSource(), [](Launch, int*, int) { return absl::OkStatus(); });
  REQUIRE(spin.Get({}, nullptr, 2).ok());
  for (int i = 0; i < 300; ++i) CHECK_OK(spin({stream}, out, 2));
  CHECK_OK(spin({stream}, out, 1));
  CHECK(Eventually([&] { return spin.Stats().compiles == 2; }));
  CHECK_OK(spin({stream}, out, 1));
  CHECK(Result() == 1);
}

TEST_CASE_FIXTURE(Gpu, "a widened kernel's time on the device pays for exact code") {
  hotforge::Cache roomy(cuda::Backend::Create(device).value());
  const auto spin = roomy.Define<hotforge::Widenable<Store>>("spin", SpinSource(), {.widen_after = 1});
  for (int n = 0; n < 3; ++n) CHECK_OK(spin({stream}, out, n));
  const std::uint64_t compiles = spin.Stats().compiles;
  for (int call = 0; call < 200 && spin.Stats().compiles == compiles; ++call, static_cast<void>(Result()))
    CHECK_OK(spin({stream}, out, 50));
  CHECK(spin.Stats().compiles == compiles + 1);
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

// On a real GPU: what compiled code computes, and the variables that it shares.
#include <bit>
#include <cmath>
#include <hotforge/store/directory.hpp>
#include <random>

#include "gpu_fixture.hpp"

namespace test::cuda_plans {
namespace {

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

}  // namespace
}  // namespace test::cuda_plans

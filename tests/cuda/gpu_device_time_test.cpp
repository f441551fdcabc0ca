// On a real GPU: all that goes by the time or the idleness of the device.
#include <hotforge/policy/async.hpp>

#include "gpu_fixture.hpp"

namespace test::cuda_plans {
namespace {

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

}  // namespace
}  // namespace test::cuda_plans

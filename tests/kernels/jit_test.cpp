// cuda::Jit against the doubles of the driver and the runtime. What it loads stays, so this has a process of its own.
#include <hotforge/cuda/jit.hpp>
#include <vector>

#include "checks.hpp"
#include "driver_objects.hpp"
#include "kernels.hpp"

namespace test::kernels {
namespace {

namespace fake = driver_double;
namespace cuda = hotforge::cuda;

TEST_CASE("a Jit launches on any of the runtime's streams, and compiles what pays for each device" * doctest::skip()) {
  using hotforge::Const;
  fake::State& state = fake::TheState();
  state.parameter_sizes = {8, 4};
  state.more_milliseconds = {{std::string("\3\0\0\0", 4), 500}};
  const cuda::Jit<absl::Status(cuda::Launch, int*, Const<int>), UseVariables> use;
  CHECK_OK(cuda::SetJitOptions({}));
  REQUIRE(cuda::GetJitCache() != nullptr);
  CHECK_FALSE(cuda::SetJitOptions({}).ok());

  for (const int device : {0, 1}) {
    cudaSetDevice(device);
    for (int call = 0; call < 8; ++call, cuda::GetJitCache()->Drain()) {
      cudaStream_t stream = fake::NewStream();
      CHECK_OK(use({stream, dim3(2, 3), 64, 16}, nullptr, 3));
      fake::RunAll();
      stream->destroyed = true;
      const fake::Launched& last = state.launches.back();
      CHECK((last.grid == std::array{2U, 3U, 1U} && last.block[0] == 64 && last.shared_bytes == 16));
    }
    CHECK((state.launches.back().imports.size() == 2 && state.launches.back().context_id == fake::Current()->id));
    CHECK((cuda::GetJitCache()->Stats().compiles == 1 && cuda::GetJitCache()->Stats().fallbacks > 0));
  }

  // A launch of compiled code records no event, and the code is still there for a graph after the cache has let it go.
  cudaStream_t stream = fake::NewStream();
  fake::BeginCapture(stream);
  state.calls.clear();
  CHECK_OK(use({stream, {1}, {32}}, nullptr, 3));
  CHECK(std::ranges::count(state.calls, "cuEventRecord") == 0);
  CUgraph graph = fake::EndCapture(stream);
  cuda::GetJitCache()->Clear();
  cuda::Device::Borrow().value().Collect();
  fake::Replay(graph, stream);
  fake::RunAll();
  CHECK(state.launches.back().imports.size() == 2);
  fake::DestroyGraph(graph);

  // Past what is kept for good, each copy is freed once its launch is over.
  state.parameter_sizes = {8, 4, 16, 8};
  const cuda::Jit<absl::Status(cuda::Launch, Const<std::vector<int>>, int, Const<std::span<const int>>, int*), Filter>
      filter;
  std::vector<int> large(1 << 21);
  for (int call = 0; call < 40; ++call, ++large[0], fake::RunAll()) {
    CHECK_OK(filter({stream, 1, 32}, large, 1, {}, nullptr));
  }
  CHECK(state.allocations <= 20);
  CHECK_FALSE(use({stream, 1, 4096}, nullptr, 3).ok());
  for (const std::string& breach : state.breaches) FAIL_CHECK(breach);
}

}  // namespace
}  // namespace test::kernels

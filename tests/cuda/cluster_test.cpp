// Clusters and cooperative launches, against the driver's double, with real NVRTC. No kernel runs here.
#include "double_support.hpp"

namespace test {
namespace {

using Blocks = std::array<unsigned, 3>;

cuda::Source ClusterSource(const std::string& size = "N") {
  return cuda::FromCuda(
      "template <int N> __global__ void __cluster_dims__(" + size + ") F(int* out, int) { *out = N; }",
      "F<hotforge::arg2::value>");
}

TEST_CASE_FIXTURE(OneDevice, "a grid that does not divide into clusters is refused, and the stream goes on") {
  const auto fixed = cache.Define<Store>("fixed", ClusterSource());
  CHECK_OK(fixed({stream, {4}}, nullptr, 2));
  CHECK_SAYS(fixed({stream, {3}}, nullptr, 2), "the grid 3x1x1 does not divide into clusters of 2x1x1");
  CHECK_SAYS(fixed({.stream = stream, .grid = {4}, .cluster = {4}}, nullptr, 2), "but the code is for 2x1x1");
  CHECK_OK(fixed({.stream = stream, .grid = {4}, .cluster = {2}}, nullptr, 2));
  CHECK_OK(fixed({stream, {32}}, nullptr, 16));
  CHECK_SAYS(fixed({stream, {32}}, nullptr, 32), "INVALID_ARGUMENT");
  CHECK_OK(stream.Synchronize());
  CHECK((state.launches.size() == 3 && state.launches.back().cluster == Blocks{16, 1, 1}));
}

TEST_CASE_FIXTURE(OneDevice, "a tuned cluster size that the grid does not allow drops out with no error") {
  const auto tuned = cache.Define<absl::Status(Launch, int*, hotforge::Tuned<int, 1, 2, 4>)>("tuned", ClusterSource());
  for (int call = 0; call < 1500; ++call) {
    REQUIRE(tuned({stream, {6}}, nullptr, 1).ok());
    REQUIRE(stream.Synchronize().ok());
  }
  CHECK((state.launches.size() == 1500 && tuned.Stats().compiles == 3));
}

TEST_CASE_FIXTURE(OneDevice, "a launch gives the cluster's size where the kernel does not") {
  for (const cuda::Source& source : {StoreSource(), ClusterSource("")}) {
    const auto program = cache.Define<Store>("f", source);
    for (const unsigned side : {1U, 2U, 4U}) {
      CHECK_OK(program({.stream = stream, .grid = {8, 8}, .cluster = {side, side}}, nullptr, 1));
      CHECK_OK(stream.Synchronize());
      CHECK(state.launches.back().cluster == Blocks{side, side, 1});
    }
    CHECK_SAYS(program({.stream = stream, .cluster = {0}}, nullptr, 1), "does not divide");
  }
}

TEST_CASE_FIXTURE(Referee, "a cluster is refused on a GPU that has none") {
  state.compute_capability = 80;
  const cuda::Device device = cuda::Device::Open().value();
  cuda::Stream stream = cuda::Stream::Create(device).value();
  const auto store = hotforge::Cache(cuda::Backend::Create(device).value()).Define<Store>("f", StoreSource());
  CHECK_SAYS(store({.stream = stream, .grid = {2}, .cluster = {2}}, nullptr, 1), "sm_90 or later");
}

TEST_CASE_FIXTURE(OneDevice, "a tiling rounds up to whole clusters") {
  for (cuda::Source source : {ClusterSource("N, 2"), StoreSource()}) {
    source.tiling = [](const hotforge::Specialization& /*spec*/) { return cuda::Tiling{.tile = {10, 10}}; };
    CHECK_OK(cache.Define<Store>("f", source)({.stream = stream, .grid = {41, 20}, .cluster = {4, 2}}, nullptr, 4));
    CHECK_OK(stream.Synchronize());
    CHECK(state.launches.back().grid == Blocks{8, 2, 1});
  }
}

TEST_CASE_FIXTURE(OneDevice,
                  "a kernel that syncs its grid is launched cooperatively, and the source may overrule that") {
  const std::string text = R"(#include <cooperative_groups.h>
    __device__ __noinline__ void Sync() { cooperative_groups::this_grid().sync(); }
    __global__ void F(int* out, int n) { if (n > 0) Sync(); *out = cooperative_groups::this_grid().thread_rank(); })";
  const auto is_cooperative = [&](const StoreProgram& program, int n) {
    CHECK_OK(program({stream, {4}}, nullptr, n));
    CHECK_OK(stream.Synchronize());
    return state.launches.back().is_cooperative;
  };
  cuda::Source source = cuda::FromCuda(text, "F");
  const auto detected = cache.Define<Store>("f", source);
  state.syncs_grid = true;
  CHECK_SAYS(detected({stream, {1000}}, nullptr, 1), "(720)");
  CHECK(is_cooperative(detected, 1));
  state.syncs_grid = false;
  CHECK(!is_cooperative(detected, 0));
  for (const bool wanted : {true, false}) {
    source.cooperative = wanted;
    CHECK(is_cooperative(cache.Define<Store>("f", source), wanted ? 0 : 1) == wanted);
  }
}

}  // namespace
}  // namespace test

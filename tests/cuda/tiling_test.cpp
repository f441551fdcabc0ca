// The shape of launches, against the driver's double, with real NVRTC. No kernel runs here.
#include <hotforge/store/directory.hpp>

#include "double_support.hpp"

namespace test {
namespace {

using Sizes = std::array<unsigned, 3>;

cuda::Source TiledSource() {
  cuda::Source source = StoreSource();
  source.tiling = [](const hotforge::Specialization& spec) {
    const int side = spec.Constant<int>(2);
    return cuda::Tiling{
        .tile = {side, 2 * side}, .block = {side, side}, .shared_bytes = static_cast<std::size_t>(side)};
  };
  return source;
}

TEST_CASE_FIXTURE(OneDevice,
                  "the grid, the block and shared memory follow each tuned value, and one too large drops out") {
  state.more_milliseconds = {{std::string("\4\0\0\0", 4), 9}, {std::string("\x10\0\0\0", 4), 4}};
  const auto tuned = cache.Define<absl::Status(Launch, int*, hotforge::Tuned<int, 4, 32, 8, 16>)>("f", TiledSource());
  for (int call = 0; call < 100; ++call) {
    CHECK_OK(tuned({stream, {100, 33}}, nullptr, 4));
    CHECK_OK(stream.Synchronize());
  }
  std::map<unsigned, Sizes> grids;
  for (const fake::Launched& launch : state.launches) {
    const auto side = static_cast<unsigned>(static_cast<unsigned char>(launch.arguments.back()[0]));
    CHECK((launch.block == Sizes{side, side, 1} && launch.shared_bytes == side));
    grids[side] = launch.grid;
  }
  CHECK(grids == std::map<unsigned, Sizes>{{4, {25, 5, 1}}, {8, {13, 3, 1}}, {16, {7, 2, 1}}});
  CHECK((state.launches.size() == 100 && state.launches.back().block[0] == 8));
}

TEST_CASE_FIXTURE(OneDevice, "a tiling comes back from a store, and is part of the identity") {
  const TemporaryDirectory folder;
  hotforge::Cache stored(cuda::Backend::Create(device).value(), hotforge::Strict{},
                         {.store = std::make_shared<hotforge::DirectoryStore>(folder.path())});
  for (const cuda::Source& source : {TiledSource(), StoreSource(), TiledSource()})
    CHECK_OK(stored.Define<Store>("f", source)({stream, {100}}, nullptr, 8));
  CHECK_OK(stream.Synchronize());
  CHECK((stored.Stats().compiles == 2 && state.launches.at(1).grid[0] == 100 && state.launches.at(2).grid[0] == 13));
}

TEST_CASE_FIXTURE(OneDevice, "an empty problem does nothing, and a bad one or a bad tiling is refused") {
  const auto tiled = cache.Define<Store>("f", TiledSource());
  CHECK_OK(tiled({stream, {0}}, nullptr, 8));
  CHECK_SAYS(tiled({stream, {-1}}, nullptr, 8), "the grid");
  CHECK_SAYS(tiled({stream, {INT64_MAX}}, nullptr, 8), "the grid");
  CHECK_SAYS(tiled({stream}, nullptr, 0), "at least 1");
  CHECK_SAYS(
      (cache.Define<absl::Status(cuda::ConstBlockLaunch, int*, Const<int>)>("f", TiledSource())({stream}, nullptr, 8)),
      "declare a plain Launch");
  CHECK_OK(stream.Synchronize());
  CHECK(state.launches.empty());
}

TEST_CASE_FIXTURE(OneDevice, "a keyed block compiles once for each size, and its code runs with no other") {
  using Keyed = absl::Status(cuda::ConstBlockLaunch, int*, Const<int>);
  const auto keyed = cache.Define<Keyed>("f", StoreSource());
  for (const int blocks : {1, 2}) {
    for (const int threads : {32, 64}) CHECK_OK(keyed({stream, {blocks}, {threads}}, nullptr, 1));
  }
  CHECK(keyed.Stats().compiles == 2);
  CHECK_SAYS(keyed({stream, {1}, {0}}, nullptr, 1), "the block 0x1x1 must have");
  const auto lease = keyed.Get({stream, {1}, {32}}, nullptr, 1).value();
  CHECK_SAYS(lease.executable().Call<hotforge::Signature<Keyed>::Prototype>({stream, {1}, {64}},
                                                                            static_cast<int*>(nullptr), 1),
             "the block is 64x1x1, but the code is for 32x1x1");
}

TEST_CASE_FIXTURE(OneDevice, "a program whose kernel stays generic warns once, also when its code is stored") {
  const TemporaryDirectory folder;
  std::vector<std::string> warnings;
  for (const std::size_t count : {1U, 2U}) {
    hotforge::Cache watched(cuda::Backend::Create(device).value(), hotforge::Strict{},
                            {.store = std::make_shared<hotforge::DirectoryStore>(folder.path()),
                             .warn = [&](std::string_view text) { warnings.emplace_back(text); }});
    const auto program = watched.Define<Store>("f", cuda::FromCuda("__global__ void F(int& p, int n) { p = n; }", "F"));
    for (const int n : {1, 2}) CHECK_OK(program({stream}, nullptr, n));
    REQUIRE(warnings.size() == count);
    CHECK_SAYS(warnings.back(), "could not be made constants");
  }
}

}  // namespace
}  // namespace test

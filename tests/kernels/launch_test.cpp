// Launches of kernels from FromKernel, against the doubles of the driver and the runtime. No kernel runs here.
#include <absl/strings/match.h>

#include <cstring>
#include <hotforge/cuda/jit.hpp>
#include <hotforge/plan.hpp>
#include <hotforge/store/directory.hpp>
#include <hotforge/testing/manual_executor.hpp>
#include <numeric>
#include <vector>

#include "double_support.hpp"
#include "driver_objects.hpp"
#include "kernels.hpp"
#include "runtime_double.hpp"
#include "support.hpp"

namespace test::kernels {
namespace {

using Counted = absl::Status(Launch, int*, Const<int>);
using Filtering = absl::Status(Launch, Const<std::span<const int>>, Const<int>, Const<std::span<const int>>, int*);

template <class T>
T ArgumentOf(const fake::Launched& launch, std::size_t position) {
  T value{};
  std::memcpy(static_cast<void*>(&value), launch.arguments.at(position).data(),
              sizeof value);  // NOLINT(*-sizeof-expression)
  return value;
}

/// Its cache compiles nothing until the executor is run, so its programs start with their fallbacks.
struct Waiting : OneDevice {
  std::shared_ptr<hotforge::testing::ManualExecutor> executor = std::make_shared<hotforge::testing::ManualExecutor>();
  hotforge::Cache<cuda::Backend, hotforge::Async<>> later{
      cuda::Backend::Create(device).value(), {}, {.executor = executor}};

  const fake::Launched& Last() {
    CHECK_OK(stream.Synchronize());
    return state.launches.back();
  }
};

TEST_CASE_FIXTURE(Waiting, "the kernel as built runs until compiled code does, which gets the program's variables") {
  const auto program = later.Define<Counted>("variables", cuda::FromKernel<UseVariables>());
  CHECK_OK(program({stream, {2}, {64}, 128}, nullptr, 7));
  CHECK(
      (Last().grid[0] == 2 && Last().block[0] == 64 && Last().shared_bytes == 128 && ArgumentOf<int>(Last(), 1) == 7));
  CHECK((state.modules == 0 && program.Stats().fallbacks == 1));
  later.Drain();
  CHECK_OK(program({stream, {2}, {64}}, nullptr, 7));
  const std::vector variables{AddressOfVariable("offsets"), AddressOfVariable("launches"),
                              AddressOfVariable("tickets")};
  CHECK((std::ranges::count(variables, nullptr) == 0 && std::ranges::is_permutation(Last().imports, variables)));
}

TEST_CASE_FIXTURE(Waiting, "a span is copied to the device once, and only for code that reads it") {
  state.parameter_sizes = {8, 4, 16, 8};
  const auto filter = later.Define<Filtering>("filter", cuda::FromKernel<Filter>());
  for (int call = 0; call < 3; ++call) CHECK_OK(filter({stream, {1}, {32}}, std::vector{3, 5, 7}, 3, {}, nullptr));
  CHECK((state.allocations == 1 && ArgumentOf<const int*>(Last(), 0)[2] == 7 &&
         ArgumentOf<std::span<const int>>(Last(), 2).empty()));
  const auto strict = cache.Define<Filtering>("filter", cuda::FromKernel<Filter>());
  CHECK_OK(strict({stream, {1}, {32}}, std::vector{1, 2}, 2, {}, nullptr));
  CHECK(ArgumentOf<const int*>(Last(), 0) == nullptr);
  CHECK_OK(strict({stream, {1}, {32}}, std::vector{1, 2}, 2, std::vector<int>(5000, 9), nullptr));
  const auto table = ArgumentOf<std::span<const int>>(Last(), 2);
  CHECK((state.allocations == 1 && table.size() == 5000 && table.back() == 9));
}

TEST_CASE_FIXTURE(Waiting, "a tree's copy has its own nodes, its sharing, and each call's pointers to device memory") {
  state.parameter_sizes = {8, 8};
  const auto tree = cache.Define<absl::Status(Launch, Const<const Node*>, float*)>("tree", cuda::FromKernel<Tree>());
  for (const float& element : std::array{1.0F, 2.0F}) {
    const Node leaf{.kind = Node::kElement, .element = &element};
    const Node root{.kind = Node::kSum, .left = &leaf, .right = &leaf};
    CHECK_OK(tree({stream, {1}, {32}}, &root, nullptr));
    const auto* copy = ArgumentOf<const Node*>(Last(), 0);
    CHECK((copy != &root && copy->kind == Node::kSum && copy->left == copy->right && copy->left != &leaf));
    CHECK(copy->left->element == &element);
  }
  CHECK(tree.Stats().compiles == 1);
}

TEST_CASE_FIXTURE(Waiting, "listed pointers to the end of an array, and into the struct itself, lead into the copy") {
  state.parameter_sizes = {sizeof(Range), 8};
  const std::vector numbers{1, 2, 3};
  Range range{numbers.data(), numbers.data() + 3, {4, 5}, nullptr};
  range.cursor = &range.own[1];
  const auto sum = later.Define<absl::Status(Launch, Const<Range>, int*)>("sum", cuda::FromKernel<SumRange>());
  CHECK_OK(sum({stream, {1}, {1}}, range, nullptr));
  const auto copy = ArgumentOf<Range>(Last(), 0);
  CHECK((copy.begin != range.begin && copy.end == copy.begin + 3 && copy.begin[2] == 3));
  CHECK((copy.cursor != range.cursor && *copy.cursor == 5));
}

TEST_CASE_FIXTURE(Waiting, "the kernel as built takes a launch that its compiled code cannot") {
  const auto program = cache.Define<Counted>("variables", cuda::FromKernel<UseVariables>());
  state.fail_next["cuLaunchKernel"] = CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
  CHECK_OK(program({stream, {1}, {512}}, nullptr, 2));
  CHECK((Last().imports.empty() && state.launches.size() == 1));
  CHECK_FALSE(program({stream, {1}, {2048}}, nullptr, 2).ok());
}

TEST_CASE_FIXTURE(Waiting, "copies are bounded, and one that a graph reads outlasts the rest") {
  state.parameter_sizes = {8, 4, 16, 8};
  const auto as_built = cuda::FromKernel<Filter>().FallbackFor<Filtering>();
  fake::BeginCapture(stream.handle());
  CHECK_OK(as_built({stream, {1}, {32}}, std::vector{42}, 1, {}, nullptr));
  CUgraph graph = fake::EndCapture(stream.handle());
  std::vector<int> large(1 << 21);
  for (int call = 0; call < 40; ++call, ++large[0], fake::RunAll())
    CHECK_OK(as_built({stream, {1}, {32}}, large, 1, {}, nullptr));
  CHECK(state.allocations <= 26);
  fake::Replay(graph, stream.handle());
  CHECK(*ArgumentOf<const int*>(Last(), 0) == 42);
  fake::DestroyGraph(graph);
}

TEST_CASE_FIXTURE(Waiting, "a launch is cooperative if its code can wait for the grid") {
  const auto program = later.Define<Counted>("sync", cuda::FromKernel<SyncGrid>());
  for (const int n : {0, 1}) {
    CHECK_OK(program({stream, {2}, {32}}, nullptr, n));
    CHECK(Last().is_cooperative);
    later.Drain();
    CHECK_OK(program({stream, {2}, {32}}, nullptr, n));
    CHECK(Last().is_cooperative == (n == 1));
  }
}

TEST_CASE_FIXTURE(Waiting, "a tiling shapes the launches of the kernel as built, and of each tuned variant") {
  auto source = cuda::FromKernel<UseVariables>();
  source.tiling = [](const hotforge::Specialization& spec) {
    return cuda::Tiling{.tile = {spec.Constant<int>(2)}, .block = {spec.Constant<int>(2)}};
  };
  const auto tuned = later.Define<absl::Status(Launch, int*, hotforge::Tuned<int, 32, 64>)>("tuned", source);
  CHECK_OK(tuned({stream, {1000}}, nullptr, 5));
  CHECK((Last().grid[0] == 32 && Last().block[0] == 32 && ArgumentOf<int>(Last(), 1) == 32));
  for (int call = 0; call < 30; ++call, later.Drain()) {
    CHECK_OK(tuned({stream, {1000}}, nullptr, 64));
    CHECK(Last().grid[0] * Last().block[0] == 1024);
  }
  CHECK(tuned.Stats().compiles == 2);
}

TEST_CASE_FIXTURE(Waiting, "a widened variant leaves its constant to the launch") {
  const auto program = cache.Define<hotforge::Widenable<Counted>>("widened", cuda::FromKernel<UseVariables>());
  for (int call = 1; call <= 12; ++call) CHECK_OK(program({stream, {1}, {32}}, nullptr, 8 * call));
  CHECK((program.Stats().compiles == 5 && Last().imports.size() == 3 && ArgumentOf<int>(Last(), 1) == 96));
}

TEST_CASE_FIXTURE(Waiting, "a store that was filled offline serves a machine that has no hotforge-compiler") {
  const TemporaryDirectory folder;
  const hotforge::Options options{.store = std::make_shared<hotforge::DirectoryStore>(folder.path())};
  const auto filling =
      hotforge::Cache(cuda::Backend::CreateOffline({.architecture = "sm_90"}).value(), hotforge::Strict{}, options)
          .Define<Counted>("variables", cuda::FromKernel<UseVariables>());
  CHECK_OK(filling.WarmUp(std::array{filling.Specialize({}, nullptr, 2).value()}, {.store_only = true}));
  const auto program = hotforge::Cache(cuda::Backend::Create(device, {.kernel_compiler = "no-such-compiler"}).value(),
                                       hotforge::Strict{}, options)
                           .Define<Counted>("variables", cuda::FromKernel<UseVariables>());
  CHECK_OK(program({stream, {1}, {32}}, nullptr, 2));
  CHECK((program.Stats().store_hits == 1 && Last().imports == std::vector{AddressOfVariable("launches")}));
  CHECK(absl::StrContains(program.Get({}, nullptr, 1).status().message(), "cuda::Options::kernel_compiler"));
}

TEST_CASE_FIXTURE(Waiting, "a plan's step takes a kernel and its constant span") {
  state.parameter_sizes = {8, 4, 16, 8};
  const auto filter = cache.Define<Filtering>("filter", cuda::FromKernel<Filter>());
  hotforge::Cache<hotforge::plan::Backend<cuda::Stream>> plans;
  const auto plan = plans.Define<absl::Status(hotforge::plan::Runner<cuda::Stream>&)>(
      "plan", [&](hotforge::plan::Builder<cuda::Stream>& builder) {
        const std::vector<int> table(5000, 9);
        builder.Kernel("filter", filter, Launch{{}, {1}, {32}}, std::span(table).first(2), 2, std::span(table),
                       hotforge::plan::Write(builder.Temporary("values", hotforge::plan::ArrayOf<int>({32}))));
      });
  hotforge::plan::Runner runner(stream);
  CHECK_OK(plan(runner));
  CHECK(ArgumentOf<std::span<const int>>(Last(), 2).back() == 9);
}

}  // namespace
}  // namespace test::kernels

// What folds in a kernel from FromKernel. Its IR runs on the CPU here, against the IR with no constants.
#include <absl/strings/match.h>

#include <array>
#include <hotforge/hotforge.hpp>
#include <numeric>
#include <vector>

#include "checks.hpp"
#include "folded.hpp"
#include "kernels.hpp"
#include "templates.hpp"

namespace test::kernels {
namespace {

template <class T>
std::vector<T> Counting(std::size_t count = Emulator::kLanes) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), T{1});
  return values;
}

TEST_CASE("numbers, extents, strides and the block's size fold") {
  using Type = absl::Status(cuda::ConstBlockLaunch, hotforge::Strided<const float, 2>, hotforge::Shaped<float, 1>,
                            Const<double>, Const<bool>);
  const std::vector<float> numbers = Counting<float>(96);
  std::vector<float> sums(32);
  const hotforge::StridedView<const float, 2> in(numbers.data(), {32, 3}, {3, 1});
  const hotforge::View<float, 1> out{sums.data(), {32}};
  const Folded folded = Folded::Of<SumRows, Type>({.block = {32}}, in, out, 0.5, true);
  CHECK((folded.Count("bra") == 0 && folded.Count("%ntid") == 0 && folded.Count("ld.global") == 3));
  CHECK(folded.Count(".maxntid 32") == 1);
  folded.CheckSame(sums, in, out, 0.5, true);
  CHECK((sums[0] == -3 && sums[31] == -142.5F));
}

TEST_CASE("a span folds through a pointer and through __ldg, and one that is looked up stays an argument") {
  using Type = absl::Status(Launch, Const<std::vector<int>>, Const<int>, Const<std::span<const int>>, int*);
  const std::vector taps{3, 0, -2, 7};
  std::vector<int> values = Counting<int>();
  const Folded plain = Folded::Of<Filter, Type>({}, taps, 4, std::span<const int>(), nullptr);
  CHECK((plain.Count("bra") == 0 && plain.Count("ld.global") == 1));
  CHECK(plain.code.unread_parameters == std::vector<std::uint32_t>{0, 1, 2});
  plain.CheckSame(values, taps.data(), 4, std::span<const int>(), values.data());
  CHECK(values[0] == 3 - 6 + 28);

  const std::vector<int> table = Counting<int>(1000);
  const Folded looking_up = Folded::Of<Filter, Type>({}, taps, 4, std::span(table), nullptr);
  CHECK(looking_up.Count("rem.") == 0);
  looking_up.CheckSame(values, taps.data(), 4, std::span(table), values.data());
  CHECK(values[0] == 8 * 25 + 17 + 1);
}

TEST_CASE("a tree of plain structs becomes straight code, which reads only what its pointers to numbers lead to") {
  float element = 4;
  const Node input{.kind = Node::kInput};
  const Node three{.kind = Node::kLiteral, .literal = 3};
  const Node variable{.kind = Node::kElement, .element = &element};
  const Node sum{.kind = Node::kSum, .left = &input, .right = &three};
  const Node square{.kind = Node::kProduct, .left = &sum, .right = &sum};
  const Node root{.kind = Node::kSum, .left = &square, .right = &variable};
  const Folded folded = Folded::Of<Tree, absl::Status(Launch, Const<const Node*>, float*)>({}, &root, nullptr);
  CHECK_MESSAGE((folded.Count("call") == 0 && folded.Count("bra") == 0), folded.code.ptx);
  CHECK(folded.code.unread_parameters.empty());
  element = 5;
  std::vector<float> values = Counting<float>();
  folded.CheckSame(values, &root, values.data());
  CHECK(values[1] == 30);
}

TEST_CASE("a lambda's numbers fold, and its pointer does not") {
  const int added = 1000;
  std::vector<int> values = Counting<int>();
  const Folded folded = FoldAndRunLambda(3, &added, values);
  CHECK_MESSAGE((folded.Count("div.") == 0 && folded.Count("bra") == 0 && folded.Count("ld.param") == 2),
                folded.code.ptx);
  CHECK(values[1] == 1144);
}

TEST_CASE("a kernel with CUB keeps its own launch bounds, barrier and shuffles") {
  const Folded folded = FoldReduction(4);
  CHECK((folded.Count("ld.global") == 4 && folded.Count(".maxntid 128") == 1 && folded.code.warning.empty()));
  CHECK((folded.Count("bar.sync") == 1 && folded.Count("shfl.sync") == 5));
}

TEST_CASE("a kernel may write its own copy of a constant struct") {
  const Steps steps{3, 2};
  const Folded folded = Folded::Of<CountDown, absl::Status(Launch, Const<Steps>, int*)>({}, steps, nullptr);
  CHECK(folded.Count(".b8 " + folded.kernel + "_param_0[8]") == 1);
  std::vector<int> values = Counting<int>();
  folded.CheckSame(values, steps, values.data());
  CHECK((values[0] == 1 + 16 && values[1] == 2 + 8));
}

TEST_CASE("compiled code imports just the program's variables that it uses, and assumes nothing of their values") {
  using Type = absl::Status(Launch, int*, Const<int>);
  CHECK(Folded::Of<UseVariables, Type>({}, nullptr, 0).code.imports.empty());
  CHECK(Folded::Of<UseVariables, Type>({}, nullptr, 7).code.imports.size() == 3);
  Folded folded = Folded::Of<UseVariables, Type>({}, nullptr, 3);
  CHECK((folded.Count("ld.const") == 2 && folded.Count("offsets") == 0 && folded.Count("ld.global.nc") == 1));
  std::array offsets{10, 20, 30, 40};
  int launches = 0;
  int tickets = 0;
  folded.variables = {{"offsets", offsets.data()}, {"launches", &launches}, {"tickets", &tickets}};
  std::vector<int> values = Counting<int>();
  folded.CheckSame(values, values.data(), 3);
  CHECK((values[5] == 26 && launches == 2));
}

TEST_CASE("a constant changes no rounding: the same products are fused, and ptxas may fuse no others") {
  const float b = 1.0F + 0x1p-12F;
  const Folded folded = Folded::Of<Fuse, absl::Status(Launch, float*, Const<float>)>({}, nullptr, b);
  CHECK((folded.Count("fma.rn.f32") == 2 && folded.Count("mul.rn.f32") == 1 && folded.Count("add.rn.f32") == 1));
  CHECK((folded.Count("mul.f32") == 0 && folded.Count("add.f32") == 0));
}

TEST_CASE("shifts and conversions that a GPU clamps are folded to what it would give") {
  const Folded folded =
      Folded::Of<Clamp, absl::Status(Launch, unsigned*, Const<int>, Const<float>)>({}, nullptr, 32, -1.0F);
  CHECK((folded.Count("cvt.rzi.s32.f32") == 1 && folded.Count("selp") == 0));
  std::array<unsigned, 6> values{7, 7, 7, 7, 7, 3};
  unsigned* const address = values.data();
  const std::array<const void*, 3> arguments{static_cast<const void*>(&address), &values, &values};
  CHECK(Emulator(folded.code.ir, folded.kernel).Run(arguments));
  CHECK(values == std::array{~0U, ~0U, 0U, 0x7FFFFFFFU, ~2U, 3U});
}

TEST_CASE("a local array whose length has become constant stays in registers") {
  const Folded folded = Folded::Of<Relax, absl::Status(Launch, float*, Const<int2>)>({}, nullptr, int2{48, 1000});
  CHECK(folded.Count(".local") == 0);
}

TEST_CASE("a kernel that needs a function's address in the program's module is refused by name") {
  using Type = absl::Status(Launch, int*, Const<int>);
  const auto backend = cuda::Backend::CreateOffline({.architecture = "sm_90"}).value();
  const auto spec = hotforge::Signature<Type>::Specialize("call", {}, nullptr, 1).value();
  const auto unit = cuda::Backend::Lower(cuda::FromKernel<CallPointer>().For<Type>(), spec).value();
  CHECK(absl::StrContains(backend.Emit(unit, spec).status().message(),
                          "CallPointer(int*, int)' calls through a pointer"));
  CHECK(Folded::Of<Fuse, absl::Status(Launch, float*, Const<float>)>({}, nullptr, 2.0F).Count(".entry") == 1);
}

void NoKernel(int* /*values*/, int /*n*/) {}

TEST_CASE("a newer GPU gets the file's code, and an older one or a function that no driver built gets an error") {
  using Type = absl::Status(Launch, int*, Const<int>);
  const auto spec = hotforge::Signature<Type>::Specialize("f", {}, nullptr, 1).value();
  const auto emit = [&](const char* architecture, const cuda::Source& source) {
    const auto backend = cuda::Backend::CreateOffline({.architecture = architecture}).value();
    return std::string(backend.Emit(cuda::Backend::Lower(source, spec).value(), spec).status().message());
  };
  const cuda::Source source = cuda::FromKernel<UseVariables>().For<Type>();
  CHECK(emit("sm_89", source).empty());
  CHECK(emit("sm_75", source) == "the kernel's file has no code for sm_75; build it with --cuda-gpu-arch=sm_75");
  CHECK(
      absl::StrContains(emit("sm_90", cuda::FromKernel<NoKernel>().For<Type>()), "NoKernel is no __global__ function"));
}

}  // namespace
}  // namespace test::kernels

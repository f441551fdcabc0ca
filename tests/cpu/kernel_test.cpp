#include <llvm/IR/Module.h>

#include <hotforge/cpu/kernel.hpp>
#include <hotforge/testing/backend_laws.hpp>
#include <random>

#include "cpu_support.hpp"
#include "kernels.hpp"

namespace test {
namespace {

using cpu::FromKernel;
using namespace kernels;
using Taps = std::span<const float>;
using Convolution = void(const float*, float*, long, Const<Taps>);

template <auto Kernel>
auto DefineUnary(cpu::Options options = {}) {
  return Define<int(int)>(FromKernel<Kernel>(), std::move(options));
}

std::vector<float> RandomFloats(std::size_t count) {
  std::mt19937 random(7);
  std::vector<float> values(count);
  for (float& value : values) value = std::uniform_real_distribution(0.1F, 1.5F)(random);
  return values;
}

TEST_CASE("every kind of argument arrives, keyed or not, at each optimization level") {
  const Affine affine{-3, 1.5, {4, 5}};
  const std::vector<int> list{1, 2};
  const double expected = Mixed({}, true, -7, affine, "abc", list, 2.5F);
  for (const int level : {0, 1, 3}) {
    const auto plain = Define<decltype(Mixed)>(FromKernel<Mixed>(), {.optimization_level = level});
    CHECK(plain({}, true, -7, affine, "abc", list, 2.5F).value() == expected);
    const auto keyed =
        Define<double(Empty, Const<bool>, Const<std::int8_t>, Const<Affine>, Const<std::string_view>,
                      Const<std::vector<int>>, Const<float>)>(FromKernel<Mixed>(), {.optimization_level = level});
    CHECK(keyed({}, true, -7, affine, "abc", list, 2.5F).value() == expected);
    CHECK(keyed({}, false, -7, affine, "abc", list, 2.5F).value() == -expected);
  }
}

TEST_CASE("numbers, structs and text are folded") {
  const auto program = Define<double(Empty, Const<bool>, Const<std::int8_t>, Const<Affine>, Const<std::string_view>,
                                     const std::vector<int>&, float)>(FromKernel<Mixed>(), {.keep_ir = true});
  const auto lease = program.Get({}, true, 1, {2, 1.5, {0, 3}}, "\x04", {}, 0).value();
  CHECK_SAYS(lease.executable().ir(), ", 10");
  CHECK_SAYS(lease.executable().ir(), "1.500000e+00");
}

TEST_CASE("a member that is not in the key comes from the caller each time") {
  const auto program = Define<long(Const<std::span<const PartlyKeyed>>, Const<PartlyKeyed>)>(FromKernel<Partly>());
  CHECK(program(std::array{PartlyKeyed{10, 0, 1}}, {100, 0, 2}).value() == 210);
  CHECK(program(std::array{PartlyKeyed{10, 0, 3}}, {100, 0, 4}).value() == 430);
  CHECK(program.Stats().compiles == 1);
}

TEST_CASE("results and arguments of class type, references, templates and empty lists work") {
  for (const int level : {0, 3}) {
    const cpu::Options options{.optimization_level = level};
    CHECK(Define<std::string(Const<std::string_view>, int)>(FromKernel<Repeat>(), options)("ab", 20).value() ==
          Repeat("ab", 20));
    CHECK(Define<std::string_view(std::string_view, Const<std::size_t>)>(FromKernel<Tail>(), options)("hello", 3)
              .value() == "lo");
  }
  int calls = 0;
  const auto add = Define<std::unique_ptr<int>(std::unique_ptr<int>, Const<int>, int&)>(FromKernel<AddInto>());
  CHECK(*add(std::make_unique<int>(1), 2, calls).value() == 3);
  CHECK(calls == 1);
  CHECK_FALSE(Define<bool(int)>(FromKernel<IsEven>())(257).value());
  CHECK(Define<int()>(FromKernel<FortyTwo>())().value() == 42);
  CHECK(Define<float(Const<float>)>(FromKernel<Twice<float>>())(1.25F).value() == 2.5F);
}

TEST_CASE("a convolution matches the host bit for bit, is vectorized for the target, and carries no other kernel") {
  const std::vector<float> x = RandomFloats(1006);
  const std::vector<float> taps = RandomFloats(7);
  std::vector<float> got(1000);
  std::vector<float> want(1000);
  Convolve(x.data(), want.data(), 1000, taps);
  CHECK_OK(Define<Convolution>(FromKernel<Convolve>())(x.data(), got.data(), 1000, taps));
  CHECK(got == want);
  CHECK_OK(Define<Convolution>(FromKernel<Convolve>())(x.data(), got.data(), 1000, {}));
  CHECK(got == std::vector<float>(1000));

  // Only compiled, so that this machine need not have AVX2.
  const auto assembly_with = [&](cpu::Options options) {
    options.target_cpu = kIsX86 ? "haswell" : "neoverse-n1";
    options.keep_assembly = true;
    const cpu::Backend backend = cpu::Backend::Create(options).value();
    const auto spec = hotforge::Signature<Convolution>::Specialize("f", nullptr, nullptr, 0, taps).value();
    auto unit = backend.Lower(FromKernel<Convolve>().For<Convolution>(), spec).value();
    return backend.Emit(unit, spec).value();
  };
  const std::string usual = assembly_with({});
  const char* multiply = kIsX86 ? "vmulps" : "fmul\tv";
  const char* fused = kIsX86 ? "vfmadd" : "fmla";
  CHECK_SAYS(usual, multiply);
  CHECK_SAYS(usual, (kIsX86 ? "%ymm" : ".4s"));
  CHECK_LACKS(usual, fused);
  CHECK_LACKS(usual, "fmadd");
  CHECK_SAYS(assembly_with({.contract = true}), fused);
  CHECK_SAYS(assembly_with({.fast_math = true}), fused);
  CHECK_LACKS(assembly_with({.skip_expensive_passes = true}), multiply);
  CHECK(assembly_with({.optimize_for_size = true}).size() < usual.size());
  const auto only_its_own = [](const llvm::Module& module, const hotforge::Specialization&) {
    for (const llvm::Function& function : module) CHECK_FALSE(function.getName().contains("Interpret"));
  };
  assembly_with({.before_optimization = only_its_own});
}

TEST_CASE("a small matrix product is unrolled and vectorized") {
  using Shape = hotforge::Shaped<const float, 2>;
  const std::vector<float> values = RandomFloats(16);
  const Matrix m{values.data(), {4, 4}};
  std::array<float, 16> got{};
  std::array<float, 16> want{};
  const auto lease =
      Define<void(Shape, Shape, float*)>(FromKernel<Product>(), {.keep_ir = true}).Get(m, m, nullptr).value();
  lease(m, m, got.data());
  Product(m, m, want.data());
  CHECK(got == want);
  CHECK_SAYS(lease.executable().ir(), "fmul <");
  CHECK_LACKS(lease.executable().ir(), " br ");
}

TEST_CASE("an interpreter over a constant program becomes straight-line code") {
  std::vector<Step> steps{{Op::kInput, 0}};
  for (int i = 0; i < 12; ++i) {
    steps.insert(steps.end(), {{Op::kPush, i + 2},
                               {Op::kMultiply, 0},
                               {Op::kInput, 0},
                               {Op::kNegate, 0},
                               {i % 2 == 0 ? Op::kAdd : Op::kMax, 0}});
  }
  const auto program = Define<long(Const<std::span<const Step>>, long)>(FromKernel<Interpret>(), {.keep_ir = true});
  const auto lease = program.Get(steps, 0).value();
  for (const long x : {-3, 0, 5}) CHECK(lease(steps, x) == Interpret(steps, x));
  for (const char* leftover : {" switch ", " br ", " alloca ", " load "})
    CHECK_LACKS(lease.executable().ir(), leftover);
}

TEST_CASE("libm gives the host's bits, for constant arguments too") {
  const auto program = Define<float(float, Const<float>)>(FromKernel<Transcendental>(), {.keep_ir = true});
  std::vector<float> exponents = RandomFloats(12);
  exponents.insert(exponents.end(), {0.5F, 2});
  for (const float y : exponents) {
    const auto lease = program.Get(0, y).value();
    CHECK_SAYS(lease.executable().ir(), "@sinhf");
    CHECK(std::ranges::all_of(RandomFloats(2000), [&](float x) { return lease(x, y) == Transcendental(x, y); }));
  }
  const auto literal = Define<double(double)>(FromKernel<LiteralMath>(), {.keep_ir = true}).Get(0).value();
  CHECK(literal(1.1) == LiteralMath(1.1));
  CHECK_LACKS(literal.executable().ir(), " call ");
}

TEST_CASE("globals with linkage, constructed ones too, are the host's") {
  shared_counter = 5;
  CHECK(DefineUnary<BumpShared>()(2).value() == 7);
  CHECK(shared_counter == 7);
  CHECK(DefineUnary<ReadConstructed>()(1).value() == 20);
}

TEST_CASE("private and thread-local state is the host's too") {
  const auto check_shared = [](const auto& compiled, int (*host)(int)) {
    const int before = host(5);
    CHECK(compiled(2).value() == before + 2);
    CHECK(host(1) == before + 3);
  };
  check_shared(DefineUnary<BumpPrivate>(), BumpPrivate);
  check_shared(DefineUnary<BumpStaticLocal>(), BumpStaticLocal);
  check_shared(DefineUnary<BumpThreadLocal>(), BumpThreadLocal);
  CHECK(DefineUnary<ReadPrivateConstructed>()(1).value() == 2);
}

TEST_CASE("a kernel calls the program's other files, and sees the build's macros") {
  CHECK(DefineUnary<CallOtherFile>()(3).value() == 307);
  std::array<char, 16> buffer{};
  CHECK(Define<int(char*, Const<int>)>(FromKernel<Print>())(buffer.data(), 12).value() == 4);
  CHECK(std::string_view(buffer.data()) == "<12>");
}

TEST_CASE("exceptions pass both ways, and one outlives the code that threw it") {
  CHECK(DefineUnary<CatchFromHost>()(-1).value() == 'h');
  CHECK_THROWS_AS(DefineUnary<CallOtherFile>()(-1).IgnoreError(), KernelError);
  CHECK_THROWS_AS(DefineUnary<ReadConstructed>()(9).IgnoreError(), std::out_of_range);
  for (const int level : {0, 3}) {
    // The program, and so its code, is gone before the handler runs.
    CHECK_THROWS_WITH_AS(DefineUnary<ThrowIfNegative>({.optimization_level = level})(-1).value(), "negative",
                         KernelError);
  }
}

TEST_CASE("only code that can unwind has unwind tables") {
  bool has_tables = false;
  const cpu::Options options{.after_codegen = [&](std::string_view object, const hotforge::Specialization&) {
    has_tables = object.find(".eh_frame") != std::string_view::npos;
  }};
  CHECK(DefineUnary<BumpShared>(options).Get(0).ok());
  CHECK_FALSE(has_tables);
  CHECK(DefineUnary<CallOtherFile>(options).Get(0).ok());
  CHECK(has_tables);
}

TEST_CASE("a kernel may run a coroutine, at each optimization level") {
  for (const int level : {0, 3}) CHECK(DefineUnary<SumOfCoroutine>({.optimization_level = level})(4).value() == 10);
}

TEST_CASE("the CPU backend keeps the backend laws") {
  const std::vector<std::tuple<std::string_view, int>> calls{{"a", 3}, {"bc", 3}, {"", 1}};
  CHECK_OK(hotforge::testing::CheckBackendLaws<std::string(Const<std::string_view>, int)>(
      cpu::Backend::Create().value(), FromKernel<Repeat>(), Repeat, calls));
}

}  // namespace
}  // namespace test

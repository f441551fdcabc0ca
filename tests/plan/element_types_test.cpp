#include <complex>

#include "plan_support.hpp"

namespace test {
namespace {

template <class From, class To>
auto Converter() {
  return KernelOf<void(const From*, To*)>([](const From* from, To* to) { *to = static_cast<To>(*from); });
}

struct TypedPlans : Host {
  /// Builds a plan whose temporary is declared with one type, written with a second, and read with a third.
  template <class Declared, class Written, class Taken>
  absl::Status Through() {
    return ErrorOf([](Builder& b) {
      const plan::Buffer between = b.Temporary("between", ArrayOf<Declared>({8}, 8));
      b.Kernel("first", Converter<int, Written>(), Read(b.Parameter("in", 1)), Write(between));
      b.Kernel("second", Converter<Taken, int>(), Read(between), Write(b.Result("out", 2)));
    });
  }
};

TEST_CASE_FIXTURE(TypedPlans, "a kernel that takes a buffer as another type than its Array is an error") {
  CHECK_SAYS((Through<double, float, float>()), R"(step "first": "between" holds f64, but the kernel takes it as f32)");
}

TEST_CASE_FIXTURE(TypedPlans, "so is one that reads another type than a step or the caller wrote") {
  CHECK_SAYS((Through<std::byte, float, int>()),
             R"(step "second": "between" holds f32, but the kernel takes it as i32)");
  const auto from_caller = plans.Define<absl::Status(Runner&, const double*, int*)>("plan", [](Builder& b) {
    b.Kernel("step", Converter<float, int>(), Read(b.Parameter("in", 1, ArrayOf<float>({1}))),
             Write(b.Result("out", 2, ArrayOf<int>({1}))));
  });
  CHECK_SAYS(from_caller.Get(runner, nullptr, nullptr).status(), R"("in" holds f64, but the kernel takes it as f32)");
}

TEST_CASE_FIXTURE(TypedPlans, "bytes, signs, slices and the parts of complex numbers are no error") {
  CHECK_OK(Through<float, float, float>());
  CHECK_OK(Through<std::byte, float, float>());
  CHECK_OK(Through<int, unsigned, int>());
  CHECK_OK(Through<std::complex<float>, float, float>());
  CHECK_OK(ErrorOf([](Builder& b) {
    using Complex = std::complex<float>;
    const plan::Buffer between = b.Temporary("between", ArrayOf<Complex>({8}));
    b.Kernel("parts", Converter<int, float>(), Read(b.Parameter("in", 1)), Write(between));
    const auto whole = KernelOf<void(const Complex*, int*)>([](const Complex*, int*) {});
    b.Kernel("whole", whole, Read(between), Write(b.Result("out", 2)));
  }));
  CHECK_OK(Through<float, float, unsigned char>());
  CHECK_OK(ErrorOf([](Builder& b) {
    const plan::Buffer part = b.Temporary("workspace", ArrayOf<double>({8})).Slice(8, 4);
    b.Kernel("first", Converter<int, float>(), Read(b.Parameter("in", 1)), Write(part));
    b.Kernel("second", Converter<float, int>(), Read(part), Write(b.Result("out", 2)));
  }));
}

TEST_CASE_FIXTURE(TypedPlans, "a buffer may be reinterpreted on purpose") {
  CHECK_OK(ErrorOf([](Builder& b) {
    const plan::Buffer between = b.Temporary("between", ArrayOf<double>({8}));
    b.Kernel("first", Converter<int, float>(), Read(b.Parameter("in", 1)), Write(between.Reinterpret()));
    b.Kernel("second", Converter<int, int>(), Read(between.Reinterpret()), Write(b.Result("out", 2)));
  }));
}

TEST_CASE_FIXTURE(TypedPlans, "a step may convert a buffer in place, or reuse one for another type") {
  const auto narrow = KernelOf<void(float*, const double*)>([](float*, const double*) {});
  CHECK_OK(ErrorOf([&](Builder& b) {
    const plan::Buffer between = b.Temporary("between", ArrayOf<std::byte>({8}, 8));
    b.Kernel("first", Converter<int, double>(), Read(b.Parameter("in", 1)), Write(between));
    b.Kernel("narrow", narrow, Write(between), Read(between));
    b.Kernel("reuse", Converter<int, short>(), Read(b.Parameter("again", 1)), Update(between));
    b.Kernel("last", Converter<short, int>(), Read(between), Write(b.Result("out", 2)));
  }));
}

TEST_CASE_FIXTURE(Host, "a kernel that takes a strided view gets a buffer with dense strides") {
  const auto transpose =
      KernelOf<void(hotforge::Strided<const int, 2>, int*)>([](hotforge::StridedView<const int, 2> in, int* out) {
        for (int i = 0; i < 6; ++i) out[i] = in(i % 2, i / 2);
      });
  const auto describe = [&](Builder& b) {
    b.Kernel("transpose", transpose, Read(b.Parameter("in", 1).Reshape({2, 3})), Write(b.Result("out", 2)));
  };
  CHECK(Run(describe, {1, 2, 3, 4, 5, 6}) == Ints{1, 4, 2, 5, 3, 6});
}

}  // namespace
}  // namespace test

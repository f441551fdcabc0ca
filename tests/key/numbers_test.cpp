// These are the numbers that are not a Scalar: halves, complex numbers and integers of 128 bits.
#include <absl/numeric/int128.h>

#include <complex>
#include <hotforge/detail/build/identity.hpp>
#include <limits>

#include "fake.hpp"

namespace test {
namespace {

__extension__ using Int128 = __int128;
__extension__ using Uint128 = unsigned __int128;
#ifdef HOTFORGE_HAS_FLOAT16
__extension__ using Half = _Float16;
#else
using Half = std::array<char, 2>;  // It is opaque too.
#endif

template <class T>
Specialization SpecOfNumber(const T& value) {
  return hotforge::Signature<void(Const<T>)>::Specialize("f", value).value();
}

/// Checks that the value reads back, and that only an equal one hits its code.
template <class T>
void CheckNumberKey(const T& value, const T& other, const std::string& printed) {
  const Specialization spec = SpecOfNumber(value);
  CHECK(spec.ToString() == "f(" + printed + ")");
  CHECK((spec.Constant<T>(0) == value));
  Cache<FakeBackend> cache;
  const auto program = cache.Define<std::int64_t(Const<T>)>("f", {});
  for (const T& given : {value, other, value, other}) CHECK(program(given).ok());
  CHECK(cache.Stats().compiles == 2);
}

#ifdef HOTFORGE_HAS_FLOAT16
TEST_CASE("a half is a constant") {
  CheckNumberKey(Half(1.5F), Half(2.5F), "1.5");
  CHECK(SpecOfNumber(Half(-65504.0F)).ToString() == "f(-65504)");
  CHECK(SpecOfNumber(Half(0x1p-24F)).ToString() == "f(5.9604645e-08)");
  CHECK(SpecOfNumber(Half(-INFINITY)).ToString() == "f(-inf)");
  CHECK(SpecOfNumber(Half(0.0F)) != SpecOfNumber(Half(-0.0F)));
  CheckNumberKey(std::array{Half(1.0F), Half(2.0F), Half(3.0F)}, {}, "f16{1, 2, 3}");
}
#endif

TEST_CASE("a complex number is a constant, with both of its parts in the key") {
  CheckNumberKey(std::complex(1.5F, 2.0F), std::complex(1.5F, 3.0F), "1.5+2i");
  CheckNumberKey(std::complex(1.5, -2.0), std::complex(1.5, 2.0), "1.5-2i");
  CheckNumberKey(std::complex(1.5, -2.0), std::complex(2.5, -2.0), "1.5-2i");
}

TEST_CASE("an integer of 128 bits is a constant, with both of its words in the key") {
  CheckNumberKey(Int128{1} << 64, Int128{1} << 65, "18446744073709551616");
  CheckNumberKey(std::numeric_limits<Int128>::min(), Int128{0}, "-170141183460469231731687303715884105728");
  CheckNumberKey(~Uint128{0}, ~Uint128{1}, "340282366920938463463374607431768211455");
  CheckNumberKey(absl::int128(-5), absl::int128(0), "-5");
  CHECK(SpecOfNumber(absl::uint128(0)) == SpecOfNumber(Uint128{0}));
  CHECK_THROWS_AS(static_cast<void>(SpecOfNumber(Int128{1}).Constant<std::complex<double>>(0)), std::logic_error);
}

TEST_CASE("those numbers nest in other constants") {
  CheckNumberKey(std::vector<Int128>{1, -2}, std::vector<Int128>{1, Int128{1} << 100}, "i128{1, -2}");
  CheckNumberKey(std::pair(std::complex(0.0, 1.0), 7), std::pair(std::complex(0.0, 1.0), 8), "{0+1i, 7}");
  const std::array roots{std::complex(1.0F, 0.0F), std::complex(0.0F, -1.0F)};
  using Roots = std::span<const std::complex<float>>;
  const Specialization spec = SpecOfNumber(Roots(roots));
  CHECK(std::ranges::equal(spec.Constant<Roots>(0), roots));
}

TEST_CASE("each of those numbers has an element type") {
  using hotforge::ElementType, hotforge::ElementTypeOf;
  CHECK(ElementTypeOf<const std::complex<float>>() == ElementType::kC64);
  CHECK(ElementTypeOf<std::complex<double>>() == ElementType::kC128);
  CHECK(ElementTypeOf<Int128>() == ElementType::kI128);
  CHECK(ElementTypeOf<absl::uint128>() == ElementType::kU128);
  CHECK(ElementTypeOf<Half>() == (std::is_class_v<Half> ? ElementType::kOpaque : ElementType::kF16));
  CHECK(ElementTypeOf<long double>() == ElementType::kOpaque);
}

TEST_CASE("arrays of those numbers stay opaque in a declaration, as stored records have them") {
  const auto declaration =
      hotforge::Signature<void(std::complex<float>*, hotforge::Shaped<Half, 1>, Int128)>::Declare("f");
  CHECK(hotforge::detail::SchemaOf(declaration) == "void(opaque*, shaped opaque[rank 1], object)");
  using Shapes = hotforge::Signature<void(hotforge::Shaped<Int128, 1>, hotforge::Strided<std::complex<float>, 1>)>;
  CHECK(Shapes::Specialize("f", {nullptr, {2}}, {nullptr, {3}, {1}})->ToString().starts_with("f(opaque[2], opaque[3]"));
}

struct SplitComplexReference {
  using value_type = double;
  [[nodiscard]] double real() const { return *re; }
  [[nodiscard]] double imag() const { return *im; }
  const double *re, *im;
};
static_assert(!hotforge::detail::Keyable<SplitComplexReference>);

struct Register {
  volatile int bits;
};

}  // namespace
}  // namespace test

template <>
struct hotforge::ParamTraits<test::Register> {
  static void Encode(KeySink auto& sink, const test::Register& given) { sink.Value(given.bits); }
};

namespace test {
namespace {

TEST_CASE("a volatile number can be in a key") {
  CHECK(hotforge::Signature<void(Register)>::Specialize("f", Register{7})->ToString() == "f(7)");
}

struct DecimalLiteral {
  Int128 digits;
  std::complex<double> scale;
  friend void HotforgeConstants(hotforge::Constants& keep, const DecimalLiteral& node) {
    keep(node.digits, node.scale);
  }
};

TEST_CASE("a node may list those numbers") {
  const Specialization spec = SpecOfNumber(DecimalLiteral{1, {0, 0}});
  CHECK(spec == SpecOfNumber(DecimalLiteral{1, {0, 0}}));
  CHECK(spec != SpecOfNumber(DecimalLiteral{(Int128{1} << 64) + 1, {0, 0}}));
  CHECK(spec != SpecOfNumber(DecimalLiteral{1, {0, 1}}));
}

}  // namespace
}  // namespace test

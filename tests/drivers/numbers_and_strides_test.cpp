// Each kernel adds 1000 to its result if it saw its argument as a constant.
#include <boost/hana/define_struct.hpp>
#include <complex>
#include <numeric>

#include "driver_support.hpp"

namespace test {
namespace {

__extension__ using Wide = __int128;
__extension__ using Float16 = _Float16;
using Complex = std::complex<double>;

template <class T>
[[gnu::always_inline]] inline long PlusIfFolded(T value) {
  return static_cast<long>(value) + (__builtin_constant_p(value) ? 1000 : 0);
}

long OfHalf(Float16 x) { return PlusIfFolded(static_cast<float>(x) * 2); }
long OfWide(Wide x) { return PlusIfFolded((x >> 100) + (x & 15)); }
long OfComplex(const Complex& z) { return PlusIfFolded(std::norm(z)); }
long OfSmallComplex(std::complex<float> z) { return PlusIfFolded(z.real() - z.imag()); }
long OfWides(std::span<const Wide> xs) { return PlusIfFolded(xs[1] >> 100); }
long OfComplexes(const std::vector<Complex>& zs) { return PlusIfFolded(zs[1].imag()); }
long OfOptional(const std::optional<Wide>& x) { return PlusIfFolded(x.value_or(0) >> 100); }

struct Gain {
  BOOST_HANA_DEFINE_STRUCT(Gain, (Float16, level), (Complex, phase));
};
long OfGain(const Gain& gain) { return PlusIfFolded(static_cast<double>(gain.level) + gain.phase.imag()); }

struct Decimal {
  char scale;
  Wide digits;
  Float16 error;
  friend void HotforgeConstants(hotforge::Constants& keep, const Decimal& node) { keep(node.digits, node.error); }
};
long OfDecimal(const Decimal& x) { return PlusIfFolded((x.digits >> 100) + static_cast<int>(x.error)) + x.scale; }

TEST_CASE("halves, complex numbers and wide integers are folded, alone and inside other constants") {
  const Wide wide = (Wide{3} << 100) + 4;
  CHECK(RunWith<OfHalf>(Float16(2.5F)) == 1005);
  CHECK(RunWith<OfWide>(wide) == 1007);
  CHECK(RunWith<OfComplex>(Complex(3, 4)) == 1025);
  CHECK(RunWith<OfSmallComplex>(std::complex(9.0F, 2.0F)) == 1007);
  const std::array<Wide, 2> wides{0, wide};
  CHECK(RunWith<OfWides>(std::span<const Wide>(wides)) == 1003);
  CHECK(RunWith<OfComplexes>(std::vector<Complex>{{1, 2}, {3, 4}}) == 1004);
  CHECK(RunWith<OfOptional>(std::optional(wide)) == 1003);
  CHECK(RunWith<OfGain>(Gain{Float16(2.0F), {0, 6}}) == 1008);
  CHECK(RunWith<OfDecimal>(Decimal{10, wide, Float16(2.0F)}) == 1015);
}

using Grid = hotforge::StridedView<const int, 2>;
using StridedGrid = hotforge::Strided<const int, 2>;

/// Gives each element another weight, so that a wrong stride shows.
long Weighted(Grid grid) {
  long sum = 0;
  for (long i = 0; i < grid.extents[0]; ++i) {
    for (long j = 0; j < grid.extents[1]; ++j) sum = sum * 3 + grid(i, j);
  }
  return sum;
}

long FoldedStrides(const Grid& grid) { return PlusIfFolded(grid.strides[0]) + 10 * PlusIfFolded(grid.strides[1]); }

TEST_CASE("strides are folded, negative ones too, and one that varies is read from the caller") {
  CHECK(Compiled<long(StridedGrid), FoldedStrides>()({nullptr, {2, 2}, {5, -1}}).value() == 1005 + 10 * 999);
  CHECK(Compiled<long(Grid), FoldedStrides>()({nullptr, {2, 2}, {5, -1}}).value() == 5 - 10);
  const auto widened = Compiled<long(hotforge::Widenable<StridedGrid>), FoldedStrides>();
  for (int pitch = 0; pitch < 4; ++pitch) CHECK(widened({nullptr, {2, 2}, {pitch, -1}}).ok());
  CHECK(widened({nullptr, {2, 2}, {7, -1}}).value() == 7 + 10 * 999);
}

TEST_CASE("a kernel on a strided view gives the host's result for any strides") {
  std::array<int, 200> values{};
  std::iota(values.begin(), values.end(), 0);
  const auto weighted = Compiled<long(hotforge::Widenable<StridedGrid>), Weighted>();
  for (const long outer : {-9, -1, 0, 1, 8}) {
    for (const long inner : {-1, 0, 1, 5}) {
      const Grid grid{&values[100], {3, 4}, {outer, inner}};
      CHECK(weighted(grid).value() == Weighted(grid));
    }
  }
}

}  // namespace
}  // namespace test

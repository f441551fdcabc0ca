
#include "fake.hpp"

namespace test::strides {
namespace {

using hotforge::StridedView;
using Matrix = StridedView<const float, 2>;
using StridedMatrix = hotforge::Strided<const float, 2>;
using Numbers = std::vector<std::int64_t>;

/// Has only the members of `std::mdspan` that the conversion needs. It is column-major.
struct ColumnMajor {
  static constexpr std::size_t rank() { return 2; }
  [[nodiscard]] float* data_handle() const { return values; }
  [[nodiscard]] static int extent(std::size_t d) { return d == 0 ? 2 : 3; }
  [[nodiscard]] static int stride(std::size_t d) { return d == 0 ? 1 : 2; }
  float* values;
};
// NOLINTBEGIN(readability-identifier-naming): these are the standard's names.
template <class T>
struct default_accessor {};
template <class Accessor>
struct WithAccessor : ColumnMajor {
  using accessor_type = Accessor;
};
// NOLINTEND(readability-identifier-naming)
template <class Inner>
struct ScalingAccessor {};
struct Triangular : ColumnMajor {
  static constexpr bool is_always_strided() { return false; }
};
struct StartsLater : ColumnMajor {
  [[nodiscard]] static auto mapping() {
    return [](int row, int column) { return 1 + row + 2 * column; };
  }
};

static_assert(std::is_trivially_copyable_v<Matrix>);
static_assert(!std::convertible_to<Matrix, StridedView<float, 2>>);
static_assert(!std::convertible_to<ColumnMajor, StridedView<float, 3>>);
static_assert(!std::convertible_to<ColumnMajor, StridedView<int, 2>>);
static_assert(!std::convertible_to<Triangular, Matrix>);
static_assert(std::convertible_to<WithAccessor<default_accessor<float>>, Matrix>);
static_assert(!std::convertible_to<WithAccessor<ScalingAccessor<default_accessor<float>>>, Matrix>);

TEST_CASE("a strided view converts from a dense one and from an mdspan, and finds the same elements") {
  std::array<float, 7> values{0, 1, 2, 3, 4, 5, 6};
  const Matrix dense = hotforge::View<float, 2>{values.data(), {2, 3}};
  CHECK((dense(1, 0) == 3 && dense(0, 2) == 2));
  const Matrix by_columns = ColumnMajor{values.data()};
  CHECK((by_columns.extents == dense.extents && by_columns(1, 0) == 1 && by_columns(0, 2) == 4));
  CHECK(Matrix(StartsLater{{values.data()}})(1, 2) == 6);
  const Matrix reversed = StridedView<float, 2>{&values[5], {2, 3}, {-3, -1}};
  CHECK(reversed(1, 2) == 0);
  CHECK(StridedView<float, 0>(&values[4], {}, {})() == 4);
}

TEST_CASE("extents and strides are in the key, and the address is not") {
  std::array<float, 2> places{};
  Cache<FakeBackend> cache;
  const auto program = cache.Define<std::int64_t(StridedMatrix, Const<int>)>("f", {});
  const Specialization spec = program.Specialize({nullptr, {4, 8}, {-1, 0}}, 3).value();
  CHECK(spec.ToString() == "f(f32[4,8] strides[-1,0], 3)");
  CHECK(std::ranges::equal(spec.Extents(0), Numbers{4, 8}));
  CHECK(spec.Strides(0) == Numbers{-1, 0});
  CHECK(spec.Constant<int>(1) == 3);
  CHECK_THROWS_AS(static_cast<void>(spec.Strides(1)), std::logic_error);
  for (float& place : places) {
    CHECK(program({&place, {4, 8}, {8, 1}}, 3).ok());
    CHECK(program({&place, {4, 8}, {1, 8}}, 3).ok());
    CHECK(program({&place, {8, 1}, {4, 8}}, 3).ok());
    CHECK(program({&place, {4, 8}, {8, -1}}, 3).ok());
  }
  CHECK(cache.Stats().compiles == 4);
  CHECK_SAYS(program({nullptr, {-4, 8}, {8, 1}}, 3).status(), "negative extent");
}

TEST_CASE("widening leaves a stride that varies to run time, and keeps the others") {
  struct Reasons : hotforge::Observer {
    void OnBuild(const hotforge::BuildEvent& event) override { lines.emplace_back(event.why); }
    std::vector<std::string> lines;
  };
  const auto reasons = std::make_shared<Reasons>();
  Rig rig;
  rig.options.observer = reasons;
  Cache cache(rig.backend, rig.options);
  const FakeBackend::Source inner_stride{.compile = [](const Specialization& spec) { return spec.Strides(0)[1]; }};
  const auto program = cache.Define<std::int64_t(hotforge::Widenable<StridedMatrix>)>("f", inner_stride);
  for (int pitch = 8; pitch < 40; ++pitch) CHECK(program({nullptr, {4, 8}, {pitch, -1}}).value() == -1);
  REQUIRE(reasons->lines.size() == 5);
  CHECK(reasons->lines[1] == "f: argument 0, stride 0: 8 -> 9");
  CHECK(reasons->lines[4] == "f: stride 0 of argument 0 varies; compiled f32[4,8] strides[?,-1]");
  const auto variant = program.TryGet({nullptr, {4, 8}, {99, -1}});
  CHECK(variant->spec().Strides(0) == Numbers{hotforge::kUnknownStride, -1});
  CHECK(program({nullptr, {4, 8}, {99, 2}}).value() == 2);
}

}  // namespace
}  // namespace test::strides

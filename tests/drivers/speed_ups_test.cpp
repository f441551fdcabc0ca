// These check that an optimization has taken place, by reading the code. The benchmarks say what each is worth.
#include "driver_support.hpp"

namespace test::speed_ups {
namespace {

using cpu::FromLambda;

TEST_CASE("a tile of a product uses the widest vectors") {
  const auto tile = [](const float* a, const float* b, float* c, long rows, long columns) {
    std::array<std::array<float, 64>, 12> sums{};
    for (long k = 0; k < 100; ++k) {
      for (long i = 0; i < rows; ++i) {
        for (long j = 0; j < columns; ++j)
          sums[static_cast<std::size_t>(i)][static_cast<std::size_t>(j)] += a[i * 100 + k] * b[k * 100 + j];
      }
    }
    for (long i = 0; i < rows; ++i) std::copy_n(sums[static_cast<std::size_t>(i)].data(), columns, c + i * 100);
  };
  using Tile = void(const float*, const float*, float*, Const<long>, Const<long>);
  // This machine need not be able to load the code, so the assembly is looked for in the artifact.
  const char* processor = kIsX86 ? "skylake-avx512" : "neoverse-n1";
  const cpu::Backend backend =
      cpu::Backend::Create({.contract = true, .target_cpu = processor, .keep_assembly = true}).value();
  const auto spec = hotforge::Signature<Tile>::Specialize("tile", nullptr, nullptr, nullptr, 8, 32).value();
  auto unit = backend.Lower(FromLambda(tile).For<Tile>(), spec).value();
  CHECK(backend.Emit(unit, spec).value().find(kIsX86 ? "%zmm" : "fmla\tv") != std::string::npos);
}

TEST_CASE("a test of a range stays one branch") {
  const auto note = [](const long* values, long low, long high, volatile long* found) {
    if (low <= *values && *values <= high) *found = 1;
  };
  const auto program = Define<void(const long*, long, long, volatile long*)>(FromLambda(note), {.keep_ir = true});
  const auto lease = program.Get(nullptr, 0, 0, nullptr).value();
  CHECK_SAYS(lease.executable().ir(), "!unpredictable");
}

TEST_CASE("an input is not read again after a write to a vector that is being returned") {
  const auto twice = [](const std::vector<double>& in, std::size_t count) {
    std::vector<double> out(count);
    out[count / 2] = in[0] * 3;
    out[count / 3] += in[0] * 3;
    return out;
  };
  const auto program =
      Define<std::vector<double>(const std::vector<double>&, std::size_t)>(FromLambda(twice), {.keep_ir = true});
  const auto lease = program.Get({}, 0).value();
  const std::string& ir = lease.executable().ir();
  if (!kSanitized) CHECK(ir.find("fmul") == ir.rfind("fmul"));
  CHECK(lease({2}, 3) == std::vector<double>{0, 12, 0});
}

}  // namespace
}  // namespace test::speed_ups

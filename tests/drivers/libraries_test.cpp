#include "libraries.hpp"

#include <random>

#include "driver_support.hpp"

namespace test {
namespace {

template <class T>
std::vector<T> RandomNumbers(int count) {
  std::mt19937 random(11);
  std::vector<T> numbers(static_cast<std::size_t>(count));
  for (T& number : numbers) number = static_cast<T>(std::uniform_real_distribution(0.0, 255.0)(random));
  return numbers;
}

template <auto Kernel>
void CheckAgainstHost(int n) {
  // The matrix is symmetric, with a heavy diagonal, so that both solvers take it.
  const std::vector<double> b = RandomNumbers<double>(n * n);
  std::vector<double> a(b.size());
  const auto side = static_cast<std::size_t>(n);
  for (std::size_t i = 0; i < a.size(); ++i)
    a[i] = b[i] + b[i % side * side + i / side] + (i % (side + 1) == 0 ? 600 * n : 0);
  std::vector<double> got(a.size());
  std::vector<double> want(a.size());
  CHECK_OK(
      Compiled<void(const double*, const double*, double*, Const<int>), Kernel>()(a.data(), b.data(), got.data(), n));
  Kernel(a.data(), b.data(), want.data(), n);
  CHECK(got == want);
  CHECK(want[0] != 0);
}

TEST_CASE("Eigen's product and solvers give the host's bits") {
  for (const int n : {3, 37}) {
    CheckAgainstHost<libraries::Product>(n);
    CheckAgainstHost<libraries::SolveByLlt>(n);
    CheckAgainstHost<libraries::SolveByLu>(n);
  }
}

TEST_CASE("stb_image_resize gives the host's bits") {
  const auto resize =
      Compiled<int(const unsigned char*, Const<int>, unsigned char*, Const<int>, Const<int>), libraries::Resize>();
  const auto in = RandomNumbers<unsigned char>(32 * 32 * 3);
  for (const int side : {13, 50}) {
    std::vector<unsigned char> got(static_cast<std::size_t>(side) * static_cast<std::size_t>(side) * 3);
    std::vector<unsigned char> want = got;
    CHECK(resize(in.data(), 32, got.data(), side, 3).value() == 1);
    libraries::Resize(in.data(), 32, want.data(), side, 3);
    CHECK(got == want);
  }
}

TEST_CASE("xxHash gives the host's bits, and a short input's hash has no branch left") {
  const auto hash = Compiled<std::uint64_t(const void*, Const<std::size_t>, Const<std::uint64_t>), libraries::Hash>(
      {.keep_ir = true});
  const auto bytes = RandomNumbers<unsigned char>(2000);
  for (const std::size_t size : {0U, 3U, 16U, 100U, 200U, 2000U}) {
    CHECK(hash(bytes.data(), size, 7).value() == libraries::Hash(bytes.data(), size, 7));
  }
  const auto lease = hash.Get(nullptr, 16, 7).value();
  CHECK_LACKS(lease.executable().ir(), "@XXH");
  CHECK_LACKS(lease.executable().ir(), " switch ");
}

TEST_CASE("fmt gives the host's text, and its errors") {
  const auto format = Compiled<std::string(Const<std::string_view>, int, double, const char*), libraries::Format>();
  CHECK(format("{:#06x} {:.3f} [{:>5}]", 255, 2.0 / 3, "ab").value() == "0x00ff 0.667 [   ab]");
  CHECK_THROWS_WITH(format("{3}", 0, 0, "").IgnoreError(), "argument not found");
}

}  // namespace
}  // namespace test

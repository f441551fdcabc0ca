#include "eigen_loops.hpp"

#include <Eigen/Core>
#include <hotforge/cpu/kernel.hpp>

namespace ordinary_loops {
namespace {

using Matrix = Eigen::Map<Eigen::MatrixXf>;
using GivenMatrix = Eigen::Map<const Eigen::MatrixXf>;
using Array = Eigen::Map<Eigen::ArrayXf>;
using GivenArray = Eigen::Map<const Eigen::ArrayXf>;

// NOLINTBEGIN(readability-non-const-parameter): each writes through a Map.
void Product(const float* a, const float* b, float* c, int n) {
  Matrix(c, n, n).noalias() = GivenMatrix(a, n, n) * GivenMatrix(b, n, n);
}

void Blend(const float* a, const float* b, float* c, int n) {
  Array(c, n) = (GivenArray(a, n) * GivenArray(b, n) + 0.5F).max(GivenArray(b, n));
}

void Center(const float* a, const float* /*b*/, float* c, int n) {
  const GivenMatrix given(a, n, n);
  Matrix(c, n, n) = given.rowwise() - given.colwise().mean();
}
// NOLINTEND(readability-non-const-parameter)

}  // namespace

std::vector<Loop> InEigen() {
  using hotforge::cpu::FromKernel;
  return {
      {"Eigen product", Product, FromKernel<Product>().For<Type>(), {8, 13, 32, 200}, 2},
      {"Eigen blend", Blend, FromKernel<Blend>().For<Type>(), {48, 333, 4096, 100'000}, 1},
      {"Eigen centering", Center, FromKernel<Center>().For<Type>(), {16, 37, 64, 500}, 2},
  };
}

}  // namespace ordinary_loops

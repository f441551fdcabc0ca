#include "baselines.hpp"
#include "kernels.cuh"
#include "reduction.cuh"

namespace by_nvcc {

#include "by_hand.cuh"

__global__ void KnownStencil(const float* x, float* y, int n) {
  const float taps[] = {TAPS};
  Stencil(x, y, n, taps, sizeof taps / sizeof(float));
}
__global__ void KnownProduct(const float* x, float* y, int n) { Product(x, y, n, kSide); }
__global__ void KnownReduction(const float* x, float* y, int /*n*/) { Reduction(x, y, kEach); }

}  // namespace by_nvcc

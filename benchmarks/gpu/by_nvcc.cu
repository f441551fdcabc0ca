#include "kernels.cuh"

constexpr __device__ float kTaps[] = {0.03F, 0.11F, 0.22F, 0.28F, 0.21F, 0.12F, 0.04F};
__device__ float runtime_taps[] = {0.03F, 0.11F, 0.22F, 0.28F, 0.21F, 0.12F, 0.04F};

extern "C" {
__global__ void KnownStencil(const float* x, float* y, int n, int) { Stencil(x, y, n, kTaps, 7); }
__global__ void GenericStencil(const float* x, float* y, int n, int count) { Stencil(x, y, n, runtime_taps, count); }
__global__ void KnownProduct(const float* x, float* y, int n, int) { Product(x, y, n, 8); }
__global__ void GenericProduct(const float* x, float* y, int n, int side) { Product(x, y, n, side); }
__global__ void KnownColumns(const float* __restrict__ x, float* __restrict__ y, int n, int){COLUMNS(16)} __global__
    void GenericColumns(const float* __restrict__ x, float* __restrict__ y, int n, int levels) {
  COLUMNS(levels)
}
}

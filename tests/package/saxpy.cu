#include "multiply.cuh"

__global__ void Saxpy(float a, const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += Multiply(a, x[i]);
}

#include "factor.cuh"

__global__ void Scale(hotforge::StridedView<float, 1> x, float2 by) { x(threadIdx.x) *= by.x * kFactor + x.strides[0]; }

template <int kStride, int kBlock>
__global__ void Fixed(hotforge::StridedView<float, 1> x, float2) {
  x.data[kStride] = kBlock + hotforge::arg2::values[1] + hotforge::arg2::size;
}

#pragma once

#include <cub/block/block_reduce.cuh>

// Each block adds up `each` numbers from each of its threads.
__device__ __forceinline__ void Reduction(const float* __restrict__ x, float* __restrict__ y, int each) {
  using Block = cub::BlockReduce<float, 256>;
  __shared__ Block::TempStorage storage;
  float own = 0;
  const auto count = static_cast<unsigned>(each);
  for (unsigned k = 0; k < count; ++k) own += x[(blockIdx.x * count + k) * 256 + threadIdx.x];
  const float sum = Block(storage).Sum(own);
  if (threadIdx.x == 0) y[blockIdx.x] = sum;
}

// One source for three builds: specialized by NVRTC, and by nvcc with and without its constants.
__device__ __forceinline__ void Stencil(const float* __restrict__ x, float* __restrict__ y, int n, const float* taps, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float sum = 0;
  for (int j = 0; j < count; ++j) sum += taps[j] * x[i + j];
  y[i] = sum;
}

// Squares each matrix of a batch, one thread to an element.
__device__ __forceinline__ void Product(const float* __restrict__ x, float* __restrict__ y, int n, int side) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const float* matrix = x + i / (side * side) * side * side;
  float sum = 0;
  for (int k = 0; k < side; ++k) sum += matrix[i / side % side * side + k] * matrix[k * side + i % side];
  y[i] = sum;
}

// One source for three builds: specialized by NVRTC, and by nvcc with and without its constants.
__device__ __forceinline__ void Stencil(const float* __restrict__ x, float* __restrict__ y, int n, const float* taps,
                                        int count) {
  const int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (i >= n) return;
  float sum = 0;
  for (int j = 0; j < count; ++j) sum += taps[j] * x[i + j];
  y[i] = sum;
}

// Squares each matrix of a batch, one thread to an element.
__device__ __forceinline__ void Product(const float* __restrict__ x, float* __restrict__ y, int n, int side) {
  const int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (i >= n) return;
  const float* matrix = x + i / (side * side) * side * side;
  float sum = 0;
  for (int k = 0; k < side; ++k) sum += matrix[i / side % side * side + k] * matrix[k * side + i % side];
  y[i] = sum;
}

// Keeps a column of each array in local memory and moves along it by the data, as a weather model does. It is a macro,
// since the kernel itself must have the __restrict__ parameters.
#define COLUMNS(levels)                                                                \
  const int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);               \
  const int columns = n / (levels);                                                    \
  if (i >= columns) return;                                                            \
  float fall[32];                                                                      \
  for (int k = 0; k < (levels); ++k) fall[k] = x[k * columns + i] * 0.5F;              \
  for (int k = 0; k < (levels); ++k) {                                                 \
    y[k * columns + i] = fall[static_cast<int>(x[k * columns + i]) % (levels)] * x[i]; \
    fall[(k + i) % (levels)] += x[(levels) * columns - 1 - i];                         \
  }

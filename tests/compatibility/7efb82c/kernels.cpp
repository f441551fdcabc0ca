// Ordinary functions that are marked as kernels. OFFSET shows that `hotforge-embed` sees the compiler's macros.
#include "kernels.hpp"

#include <hotforge/cpu/kernel.hpp>

long Polynomial(long x, std::span<const int> coefficients) {
  long sum = HostZero();
  for (const int coefficient : coefficients) sum = sum * x + coefficient;
  return sum + OFFSET;
}
HOTFORGE_KERNEL(Polynomial);

void Scale(hotforge::View<const float, 1> in, float factor, float bias, float* out) {
  for (long i = 0; i < in.extents[0]; ++i) out[i] = in.data[i] * factor + bias;
}
HOTFORGE_KERNEL(Scale);

// The manual's code for kernels in .cu files. It is only compiled.
#include <hotforge/cuda/jit.hpp>
#include <span>

namespace hc = hotforge::cuda;

__global__ void Evaluate(const int* code, float* values, int rows);

absl::Status Run(cudaStream_t stream, std::span<const int> code, float* values, int rows) {
  using Type = absl::Status(hc::Launch, hotforge::Const<std::span<const int>>, float*, int);
  static hc::Jit<Type, Evaluate> evaluate;
  return evaluate({stream, (rows + 255) / 256, 256}, code, values, rows);
}

// Compiles an embedded CUDA file, which needs no GPU.
#include <cstdio>
#include <hotforge/cuda/backend.hpp>
#include <hotforge/hotforge.hpp>

#include "saxpy.cu.hpp"

int main() {
  namespace cuda = hotforge::cuda;
  const cuda::Source source = cuda::embedded::saxpy_cu("Saxpy");
  using Saxpy = absl::Status(cuda::Launch, float, const float*, float*, hotforge::Const<int>);
  const auto spec = hotforge::Signature<Saxpy>::Specialize("saxpy", {}, 1, nullptr, nullptr, 4321).value();
  const auto backend = cuda::Backend::CreateOffline({.architecture = "compute_90"}).value();
  const std::string ptx = backend.Emit(cuda::Backend::Lower(source, spec).value(), spec).value();
  std::printf("folded %d\n", ptx.find(", 4320;") != std::string::npos || ptx.find(", 4321;") != std::string::npos);
}

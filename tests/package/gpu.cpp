// Compiles an embedded CUDA file, which needs no GPU.
#include <cstdio>
#include <hotforge/cuda/backend.hpp>
#include <hotforge/hotforge.hpp>

#include "saxpy.cu.hpp"

int main() {
  namespace hc = hotforge::cuda;
  const hc::Source source = hc::embedded::saxpy_cu("Saxpy");
  using Saxpy = absl::Status(hc::Launch, float, const float*, float*, hotforge::Const<int>);
  const auto spec = hotforge::Signature<Saxpy>::Specialize("saxpy", {}, 1, nullptr, nullptr, 4321).value();
  const auto backend = hc::Backend::CreateOffline({.architecture = "compute_90"}).value();
  const std::string ptx = backend.Emit(hc::Backend::Lower(source, spec).value(), spec).value();
  std::printf("folded %d\n", ptx.find(", 4320;") != std::string::npos || ptx.find(", 4321;") != std::string::npos);
}

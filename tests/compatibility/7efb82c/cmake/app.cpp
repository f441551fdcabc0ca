// Calls into each library that CMake links, and runs a kernel that `hotforge_embed_kernels` embedded.
#include <array>
#include <hotforge/signature.hpp>
#ifdef WITH_CPU
#include <hotforge/cpu/backend.hpp>
#include <hotforge/cpu/kernel.hpp>
#endif
#ifdef WITH_CUDA
#include <hotforge/cuda/device.hpp>
#endif
#ifdef WITH_REDIS
#include <hotforge/redis/store.hpp>
#endif

#include "../check.hpp"
#include "../kernels.hpp"

long HostZero() { return 0; }

int main() {
  using Evaluate = long(long, hotforge::Const<std::span<const int>>);
  const std::array numbers{1, 2, 3};
  std::span<const int> coefficients(numbers);
  const hotforge::Specialization spec = Must(hotforge::Signature<Evaluate>::Specialize("polynomial", 0, coefficients));
  Check(spec.IsKnown(1));
#ifdef WITH_CPU
  const hotforge::cpu::Backend backend = Must(hotforge::cpu::Backend::Create());
  const hotforge::cpu::Source source = hotforge::cpu::FromKernel<Polynomial>().For<Evaluate>();
  auto unit = Must(backend.Lower(source, spec));
  const hotforge::Artifact artifact = Must(backend.Emit(unit, spec));
  Check(Must(backend.Load(artifact, spec, unit)).Call<hotforge::Signature<Evaluate>::Prototype>(10L, coefficients) ==
        3123);
#endif
#ifdef WITH_CUDA
  Check(!hotforge::cuda::Device::Open(-1).ok());
#endif
#ifdef WITH_REDIS
  Check(!hotforge::RedisStore::Create("not a URL").ok());
#endif
}

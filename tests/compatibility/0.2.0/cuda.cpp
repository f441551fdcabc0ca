// Usage: cuda DIRECTORY. It uses what version 0.2.0 added to the CUDA backend, and needs NVRTC but no GPU.
#include <complex>
#include <hotforge/cuda/backend.hpp>
#include <hotforge/cuda/launch.hpp>
#include <hotforge/hotforge.hpp>
#include <hotforge/store/directory.hpp>
#include <hotforge/strided.hpp>

#include "../7efb82c/check.hpp"
#include "scale.cu.hpp"

namespace cuda = hotforge::cuda;
using hotforge::Const;
using Column = hotforge::Strided<float, 1>;

int main(int argc, char** argv) {
  Check(argc == 2);
  cuda::Options options{.architecture = "sm_90"};
  options.compile_timeout = std::chrono::minutes(5);
  options.nvrtc_version = 0;
  auto backend = cuda::Backend::CreateOffline(options);
  if (absl::IsNotFound(backend.status())) return 77;
  hotforge::Cache cache(Must(std::move(backend)), {.store = std::make_shared<hotforge::DirectoryStore>(argv[1])});

  cuda::Source source = cuda::embedded::scale_cu("Scale");
  source.tiling = [](const hotforge::Specialization&) {
    return cuda::Tiling{.tile = {32}, .block = {32}, .shared_bytes = 0};
  };
  const auto scale = cache.Define<absl::Status(cuda::Launch, Column, Const<std::complex<float>>)>("scale", source);
  const auto fixed = cache.Define<absl::Status(cuda::ConstBlockLaunch, Column, Const<std::complex<float>>)>(
      "fixed", cuda::embedded::scale_cu("Fixed<hotforge::arg1::strides[0], hotforge::arg0::values[0]>"));
  const cuda::Launch launch{.block = {32}};
  CheckOk(scale.WarmUp(std::array{Must(scale.Specialize(launch, {nullptr, {32}, {4}}, {1, 2}))}, {.store_only = true}));
  CheckOk(fixed.WarmUp(std::array{Must(fixed.Specialize(launch, {nullptr, {32}, {4}}, {1, 2}))}, {.store_only = true}));
}

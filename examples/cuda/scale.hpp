#pragma once

#include <hotforge/cuda/backend.hpp>
#include <hotforge/hotforge.hpp>

using Scale = absl::Status(hotforge::cuda::Launch, hotforge::Shaped<float, 1>, hotforge::Const<float>);

/// The kernel is ordinary CUDA. It is compiled with its extent and its factor as constants.
inline hotforge::cuda::Source ScaleSource() {
  return hotforge::cuda::FromCuda(R"(
    __global__ void Scale(hotforge::View<float, 1> x, float factor) {
      const long long i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < x.extents[0]) x.data[i] *= factor;
    })",
                                  "Scale");
}

/// Prints an error, and gives the exit code: 77, which means "skipped" to Meson, if CUDA is missing.
inline int ExitCodeFor(const absl::Status& status) {
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.ToString().c_str());
  return status.ok() ? 0 : absl::IsNotFound(status) ? 77 : 1;
}

#pragma once

#include <hotforge/cuda/backend.hpp>
#include <hotforge/hotforge.hpp>

using Scale = absl::Status(hotforge::cuda::Launch, hotforge::Shaped<float, 1>, hotforge::Const<float>);

/// Parameter 1's extents and parameter 2's value are compile-time constants here.
inline hotforge::cuda::Source ScaleSource() {
  return hotforge::cuda::FromCuda(R"(
    template <long long kCount>
    __global__ void Scale(hotforge::View<float, 1> x, float) {
      const long long i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < kCount) x.data[i] *= hotforge::arg2::value;
    })",
                                  "Scale<hotforge::arg1::extents[0]>");
}

/// Prints an error, and gives the exit code: 77, which means "skipped" to Meson, if CUDA is missing.
inline int ExitCodeFor(const absl::Status& status) {
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.ToString().c_str());
  return status.ok() ? 0 : absl::IsNotFound(status) ? 77 : 1;
}

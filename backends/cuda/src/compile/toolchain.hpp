#pragma once

#include <absl/status/statusor.h>

#include <hotforge/cuda/backend.hpp>
#include <span>
#include <string>

#include "nvrtc.hpp"

// Any thread may call these.
namespace hotforge::cuda::detail {

struct DeviceProperties;

/// Says what a backend compiles with, and for what. It is a plain value.
struct Toolchain {
  const Nvrtc* nvrtc;
  std::string architecture;
  // It is an error if the driver is too old for what this NVRTC makes. PTX sources do not need NVRTC, and still work.
  absl::Status can_compile{};
};

/// Takes the newest NVRTC that knows the architecture and that the driver can serve. `device` is null if there is none.
absl::StatusOr<Toolchain> ChooseToolchain(const DeviceProperties* device, const Options& options);

/// Returns the GPU's own architecture if that is supported. If not, it returns the nearest older one whose cubins run
/// on it, or else PTX for the driver to finish.
absl::StatusOr<std::string> ArchitectureFor(int capability, std::span<const int> supported);

}  // namespace hotforge::cuda::detail

#pragma once

#include <absl/status/statusor.h>

#include "device/job.hpp"

namespace hotforge::cpu::detail {

/// Specializes a CUDA kernel, and returns its PTX. Only one thread may call it at a time.
absl::StatusOr<device::Code> CompileForDevice(const device::Job& job);

}  // namespace hotforge::cpu::detail

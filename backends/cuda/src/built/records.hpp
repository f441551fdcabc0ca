#pragma once

#include <absl/status/statusor.h>

#include <hotforge/cuda/detail/built_kernel.hpp>
#include <span>
#include <string>

#include "device/kernel_records.hpp"
#include "driver/context.hpp"

// These read what the driver wrote into the kernel's object. Any thread may call them.
namespace hotforge::cuda::detail {

/// Fails if no driver built the kernel's file.
absl::StatusOr<const device::KernelRecord*> RecordOf(const BuiltKernel& kernel);

/// Returns the code that the kernel as built runs on a GPU of that architecture, such as `sm_90`.
absl::StatusOr<const device::ImageRecord*> ImageFor(const device::KernelRecord& kernel,
                                                    const std::string& architecture);

/// Returns the memory of each of those variables of the kernel's file, which the runtime owns.
absl::StatusOr<StorageRefs> VariablesOfProgram(const BuiltKernel& kernel, std::span<const Variable> variables,
                                               const Context& context);

}  // namespace hotforge::cuda::detail

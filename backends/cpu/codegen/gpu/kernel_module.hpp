#pragma once

#include <absl/status/statusor.h>

#include "base/workspace.hpp"
#include "device/job.hpp"

namespace hotforge::cpu::detail::gpu {

/// One kernel's code, in the context that it was read into.
struct KernelModule {
  std::unique_ptr<llvm::Module> module;
  llvm::Function* kernel;
};

/// Reads the job's kernel and what that leads to, and none of the file's other functions. Only the kernel and the
/// program's variables are visible from outside.
absl::StatusOr<KernelModule> ReadKernel(const device::Job& job, llvm::LLVMContext& context);

/// Returns the GPU that a function was built for.
absl::StatusOr<Target> TargetOf(const llvm::Function& kernel);

}  // namespace hotforge::cpu::detail::gpu

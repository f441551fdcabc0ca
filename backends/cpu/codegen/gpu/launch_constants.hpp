#pragma once

#include <llvm/IR/Function.h>

#include <cstdint>
#include <span>

#include "device/job.hpp"
#include "exchange/request.hpp"

namespace hotforge::cpu::detail::gpu {

/// Puts each constant number in place of its parameter, and returns a request that has the other constants for the
/// specializer. The kernel is its own adapter.
Request FoldNumbers(llvm::Function& kernel, const device::Job& job);

/// Makes `blockDim` a constant throughout the module, and bounds the kernel's launches to match.
void FoldBlock(llvm::Function& kernel, std::span<const std::int64_t, 3> block);

/// Turns each `__ldg` of a constant argument into a plain load, which the specializer can fold.
void ExposeCachedLoads(llvm::Function& kernel, const device::Job& job);

}  // namespace hotforge::cpu::detail::gpu

#pragma once

#include <llvm/Transforms/Scalar/LoopPassManager.h>

#include "device/job.hpp"

namespace hotforge::cpu::detail::gpu {

/// Has short loops over a local array unrolled in full, as nvcc does. The array then stays in registers.
class UnrollOverLocals : public llvm::PassInfoMixin<UnrollOverLocals> {
 public:
  // NOLINTNEXTLINE(readability-identifier-naming): the pass manager calls it by name.
  static llvm::PreservedAnalyses run(llvm::Loop& loop, llvm::LoopAnalysisManager& manager,
                                     llvm::LoopStandardAnalysisResults& analyses, llvm::LPMUpdater& updater);
};

/// Sends the loads from constant memory, and from the copies of constant arguments, through the read-only cache.
void MarkReadOnlyLoads(llvm::Function& kernel, const device::Job& job);

}  // namespace hotforge::cpu::detail::gpu

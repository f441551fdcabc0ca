#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/PassManager.h>

namespace hotforge::cpu::detail::loops {

/// Makes two versions of each loop nest whose arrays may overlap, and a check that chooses between them. Only the
/// compiling thread uses it.
///
///     for (i = 0; i < 8; ++i) for (j = 0; j < 8; ++j) c[i] += a[8 * i + j] * b[j];
///
/// Here each store to `c` may change `a` or `b`, so LLVM must keep every access in order. But the bounds are constants,
/// so the nest touches 32 bytes of `c`, 256 of `a` and 32 of `b`. If the first range meets neither of the others, a
/// version runs whose accesses have alias scopes that say so. Otherwise the nest runs as it was.
///
/// It takes the outermost nests whose ranges are all known. The scopes speak only of the pairs that were checked.
class CheckOverlap : public llvm::PassInfoMixin<CheckOverlap> {
 public:
  // NOLINTNEXTLINE(readability-identifier-naming): the pass manager calls it by name.
  static llvm::PreservedAnalyses run(llvm::Function& function, llvm::FunctionAnalysisManager& analyses);
};

}  // namespace hotforge::cpu::detail::loops

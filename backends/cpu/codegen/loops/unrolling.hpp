#pragma once

#include <llvm/Transforms/Scalar/LoopPassManager.h>

namespace hotforge::cpu::detail::loops {

/// Says how far a compile has got.
enum class Stage : bool { kBeforeChecks, kAfterChecks };

/// Decides which loops LLVM may unroll whole before it vectorizes. Only the compiling thread uses it.
///
/// LLVM unrolls any small loop whose trip count is a constant, which here is most loops. What it has unrolled gets no
/// overlap check, and often stays scalar, so it can be several times slower than the generic build. So this pass holds
/// back each loop that writes to the caller's arrays until `CheckOverlap` has run. After that, it holds only those that
/// will vectorize, and has a sum unrolled if the loop around it will then vectorize.
class ChooseUnrolling : public llvm::PassInfoMixin<ChooseUnrolling> {
 public:
  /// `stage` must outlive the pass.
  explicit ChooseUnrolling(const Stage& stage) : stage_(&stage) {}

  // NOLINTNEXTLINE(readability-identifier-naming): the pass manager calls it by name.
  llvm::PreservedAnalyses run(llvm::Loop& loop, llvm::LoopAnalysisManager& manager,
                              llvm::LoopStandardAnalysisResults& analyses, llvm::LPMUpdater& updater) const;

 private:
  const Stage* stage_;
};

/// Says whether a function has a loop that is waiting for `Stage::kAfterChecks`.
bool HasWaitingLoop(const llvm::Function& function);

/// Hands a function's loops over to the vectorizer, after which LLVM may unroll those that were held. Only the
/// compiling thread uses it.
///
/// A loop whose inner loop has been unrolled often steps over whole rows. The vectorizer would gather each element from
/// several rows, which is up to twenty times slower than scalar code, so such a loop is kept from it.
class ReleaseLoops : public llvm::PassInfoMixin<ReleaseLoops> {
 public:
  // NOLINTNEXTLINE(readability-identifier-naming): the pass manager calls it by name.
  static llvm::PreservedAnalyses run(llvm::Function& function, llvm::FunctionAnalysisManager& analyses);
};

}  // namespace hotforge::cpu::detail::loops

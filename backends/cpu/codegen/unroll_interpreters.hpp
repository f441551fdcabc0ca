#pragma once

#include <llvm/Transforms/Scalar/LoopPassManager.h>

namespace hotforge::cpu::detail {

/// Marks for full unrolling a loop that steps through a constant argument and branches, as an interpreter does. LLVM
/// thinks such a loop too large, since it does not see that all but one arm of each step will go.
///
/// The time that LLVM takes over straight-line code grows with the square of its length, and an outer loop multiplies
/// what an inner one has become. So all loops of a compile share one budget, and those past it stay loops.
class UnrollInterpreters : public llvm::PassInfoMixin<UnrollInterpreters> {
 public:
  /// What the runs of this pass in one compile share.
  struct State {
    bool marked_a_loop = false;
    double instructions_left = 2400;  // They are counted as they are expected to be after folding.
  };

  /// The estimate misses a costly arm that every step takes, and calls that are inlined afterwards. So a compile whose
  /// `WeightedSize` has really grown by more than this starts again without the pass.
  static constexpr std::size_t kMostRealGrowth = 3600;

  explicit UnrollInterpreters(State& state) : state_(&state) {}

  // NOLINTNEXTLINE(readability-identifier-naming): the pass manager calls it by this name.
  llvm::PreservedAnalyses run(llvm::Loop& loop, llvm::LoopAnalysisManager& manager,
                              llvm::LoopStandardAnalysisResults& analyses, llvm::LPMUpdater& updater) const;

 private:
  State* state_;
};

/// Counts instructions, with more for those that LLVM spends more time on.
std::size_t WeightedSize(const llvm::Module& module);

}  // namespace hotforge::cpu::detail

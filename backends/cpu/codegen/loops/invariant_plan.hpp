#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/IR/Dominators.h>

#include <cstdint>
#include <optional>
#include <vector>

namespace hotforge::cpu::detail::loops {

/// Says what an innermost loop would do just once if its stores were known to miss the loads that have fixed addresses.
/// It changes no IR, and holds only until something does. Only the compiling thread uses it.
class InvariantPlan {
 public:
  /// The bytes that an access touches in the first iteration, and how far they move in each.
  struct Stride {
    const llvm::SCEV* start;  // Its loads are all among `hoisted`.
    std::int64_t bytes;
    std::int64_t step;
  };

  InvariantPlan(llvm::Loop& loop, llvm::LoopInfo& loops, const llvm::DominatorTree& dominators,
                llvm::ScalarEvolution& evolution, llvm::AAResults& aliases);

  /// Returns nothing unless it is a plain load or store, whose range can be computed before the loop.
  [[nodiscard]] std::optional<Stride> StrideOf(llvm::Instruction& access) const;
  /// Says whether only a check at run time can tell that two accesses are apart.
  [[nodiscard]] bool NeedCheck(llvm::Instruction& writer, llvm::Instruction& other) const;

  std::vector<llvm::Instruction*> in_order;  // This is the whole loop, in reverse post-order.
  // These are loads, what is computed from them, and branches that leave the loop. Each runs in the first iteration
  // unless an earlier one leaves.
  llvm::SetVector<llvm::Instruction*> hoisted;
  llvm::DenseMap<const llvm::Value*, const llvm::SCEV*> first_loads;  // Loads of one address have one value.
  const llvm::SCEV* iterations_after_first = nullptr;  // It is an upper bound, and null if none is known.

 private:
  void FindHoisted();
  [[nodiscard]] bool MayWrite(llvm::Instruction& writer, llvm::Instruction& access) const;
  [[nodiscard]] bool IsOverwritten(llvm::Instruction& load) const;

  llvm::Loop& loop_;
  const llvm::DominatorTree& dominators_;
  llvm::ScalarEvolution& evolution_;
  llvm::AAResults& aliases_;
  std::vector<llvm::Instruction*> writers_;
  llvm::SmallPtrSet<const llvm::Instruction*, 8> overwritten_;
};

}  // namespace hotforge::cpu::detail::loops

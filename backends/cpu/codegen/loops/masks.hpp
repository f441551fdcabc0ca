#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/PassManager.h>

// These use mask registers, where the processor has them, for loops whose constant counts fill no whole vectors. Only
// the compiling thread uses them.
//
// A *ragged sum* is such a loop that adds into a local array. LLVM would unroll 13 of its steps, and keep the sums in
// registers of 8, 4 and 1, where one will do.
namespace hotforge::cpu::detail::loops {

/// Says whether a loop is a ragged sum that `MaskRaggedSums` will take, and so must not be unrolled before.
bool IsRaggedSum(llvm::Loop& loop, llvm::ScalarEvolution& evolution, const llvm::TargetTransformInfo& target);

/// Asks the vectorizer to end any other short loop with one masked vector, and not with a loop for the rest.
void MaskRaggedEnd(llvm::Loop& loop, llvm::ScalarEvolution& evolution, const llvm::TargetTransformInfo& target);

/// Marks the ragged sums, so that the vectorizer must take them and use masks. Returns whether there were any.
bool MaskRaggedSums(llvm::Function& function, llvm::FunctionAnalysisManager& analyses);

/// Rewrites each masked store to a fixed place in a private array as a choice and a plain store, since LLVM makes no
/// register of an array that has one. Call it once the loops around the sums have been unrolled.
void UnmaskLocalStores(llvm::Function& function);

}  // namespace hotforge::cpu::detail::loops

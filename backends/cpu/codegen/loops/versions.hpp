#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>

#include <cstddef>
#include <utility>

// These steps give a loop two versions: a fast one that runs if some checks pass, and a *fallback* that runs otherwise.
namespace hotforge::cpu::detail::loops {

/// Counts instructions.
std::size_t SizeOf(const llvm::Loop& loop);

/// Copies a loop that is in simplified and LCSSA form, and returns the branch between the two. Its condition is `true`
/// for now, which runs `loop` itself.
llvm::BranchInst& AddFallback(llvm::Loop& loop, llvm::DominatorTree& dominators, llvm::LoopInfo& loops);
bool IsFallback(const llvm::Loop& loop);

using Accesses = llvm::SmallVector<llvm::Instruction*>;

/// Gives the loop's accesses alias scopes, which say that each of those pairs of groups is apart in one run of it.
void MarkApart(const llvm::Loop& loop, llvm::ArrayRef<Accesses> groups,
               llvm::ArrayRef<std::pair<std::size_t, std::size_t>> pairs);

}  // namespace hotforge::cpu::detail::loops

#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>

#include <cstdint>

// These estimate what LLVM's vectorizer will do with a loop, once any loops inside it are unrolled. A wrong answer
// costs time, and never changes a result. Only the compiling thread uses them.
namespace hotforge::cpu::detail::loops {

llvm::SmallVector<llvm::Instruction*> InstructionsOf(const llvm::Loop& loop);

/// These raise a floating-point flag for what a vector's idle lanes usually hold.
bool DividesOrTakesRoot(const llvm::Instruction* instruction);

/// Says whether a loop's steps can be the lanes of a vector: each access moves by at most `most_elements` with a step,
/// and all that a step hands to the next is a counter, or a sum that may be reordered.
bool FillsLanes(llvm::Loop& loop, llvm::ScalarEvolution& evolution, std::uint64_t most_elements);

/// Says whether an access moves by a constant of more than `most_elements` with each step.
bool HasWideStride(const llvm::Loop& loop, llvm::ScalarEvolution& evolution, std::uint64_t most_elements);

}  // namespace hotforge::cpu::detail::loops

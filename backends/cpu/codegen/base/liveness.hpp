#pragma once

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Instructions.h>

namespace hotforge::cpu::detail {

/// Returns the blocks, other than its own, at whose start a parameter or an instruction's result is live.
inline llvm::SmallSetVector<const llvm::BasicBlock*, 8> BlocksWhereLive(const llvm::Value& value) {
  // The value is live at the start of each block on a backward path from a use to the definition.
  const auto* instruction = llvm::dyn_cast<llvm::Instruction>(&value);
  llvm::SmallSetVector<const llvm::BasicBlock*, 8> blocks;
  const auto mark = [&](const llvm::BasicBlock* block) {
    return (instruction == nullptr || block != instruction->getParent()) && blocks.insert(block);
  };
  for (const llvm::Use& use : value.uses()) {
    const auto* phi = llvm::dyn_cast<llvm::PHINode>(use.getUser());
    mark(phi != nullptr ? phi->getIncomingBlock(use) : llvm::cast<llvm::Instruction>(use.getUser())->getParent());
  }
  for (std::size_t i = 0; i < blocks.size(); ++i) llvm::for_each(llvm::predecessors(blocks[i]), mark);
  return blocks;
}

}  // namespace hotforge::cpu::detail

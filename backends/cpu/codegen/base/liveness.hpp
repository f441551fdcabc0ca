#pragma once

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/IRBuilder.h>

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

/// Has each use that `is_chosen` take a value which `make` writes just before it, given that place. The use by a phi is
/// at the end of the block that it comes from.
inline void RemakeAtUses(llvm::Value& value, llvm::function_ref<bool(const llvm::Instruction& place)> is_chosen,
                         llvm::function_ref<llvm::Value*(llvm::IRBuilder<>&)> make) {
  llvm::DenseMap<const llvm::Instruction*, llvm::Value*> made;  // Two edges from one block must have one value.
  for (llvm::Use* use : llvm::to_vector(llvm::make_pointer_range(value.uses()))) {
    auto* const user = llvm::cast<llvm::Instruction>(use->getUser());
    auto* const phi = llvm::dyn_cast<llvm::PHINode>(user);
    llvm::Instruction* const place = phi != nullptr ? phi->getIncomingBlock(*use)->getTerminator() : user;
    if (!is_chosen(*place)) continue;
    llvm::IRBuilder<> builder(place);
    if (!made.contains(place)) made[place] = make(builder);
    use->set(made[place]);
  }
}

}  // namespace hotforge::cpu::detail

#include "fast_paths.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

#include "base/frame_use.hpp"

namespace hotforge::cpu::detail::regions {
namespace {

using Blocks = llvm::SetVector<llvm::BasicBlock*>;

constexpr std::size_t kMostInstructionsNearEntry = 300;

bool IsPlain(const llvm::Instruction& instruction) {
  return CanRunElsewhere(instruction) && !instruction.isEHPad() && !llvm::isa<llvm::IndirectBrInst>(instruction) &&
         (!llvm::isa<llvm::CallBase>(instruction) || llvm::isa<llvm::IntrinsicInst>(instruction));
}

bool HasEffect(const llvm::BasicBlock* block) {
  return llvm::any_of(*block, std::mem_fn(&llvm::Instruction::mayHaveSideEffects));
}

Blocks PlainBlocksNearEntry(llvm::Function& function) {
  Blocks blocks;
  std::size_t size = 0;
  const auto add = [&](llvm::BasicBlock* block) {
    const bool fits = size < kMostInstructionsNearEntry || llvm::isa<llvm::ReturnInst>(block->getTerminator());
    if (fits && llvm::all_of(*block, IsPlain) && blocks.insert(block)) size += block->size();
  };
  add(&function.front());
  for (std::size_t i = 0; i < blocks.size(); ++i) llvm::for_each(llvm::successors(blocks[i]), add);
  return blocks;
}

/// Returns those of the blocks from which a path within them leads to one that `is_goal`.
Blocks LeadingTo(const Blocks& blocks, llvm::function_ref<bool(llvm::BasicBlock*)> is_goal) {
  Blocks found;
  for (llvm::BasicBlock* block : llvm::make_filter_range(blocks, is_goal)) found.insert(block);
  for (std::size_t i = 0; i < found.size(); ++i) {
    for (llvm::BasicBlock* before : llvm::predecessors(found[i])) {
      if (blocks.contains(before)) found.insert(before);
    }
  }
  return found;
}

Blocks ChooseBlocks(llvm::Function& function) {
  Blocks kept = PlainBlocksNearEntry(function);
  for (bool has_changed = true; has_changed;) {
    kept = LeadingTo(kept, [](llvm::BasicBlock* block) { return llvm::isa<llvm::ReturnInst>(block->getTerminator()); });
    const Blocks leaving = LeadingTo(kept, [&](llvm::BasicBlock* block) {
      return llvm::any_of(llvm::successors(block), [&](llvm::BasicBlock* next) { return !kept.contains(next); });
    });
    has_changed = kept.remove_if([&](llvm::BasicBlock* block) { return leaving.contains(block) && HasEffect(block); });
  }
  return kept;
}

}  // namespace

llvm::Function* FastPathsOf(llvm::Function& copy, llvm::Function& whole) {
  if (copy.isVarArg()) return nullptr;
  llvm::ValueToValueMapTy unused;
  llvm::Function& fast = *llvm::CloneFunction(&copy, unused);
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(fast))) {
    if (ForgetPlace(instruction)) instruction.eraseFromParent();
  }
  const Blocks kept = ChooseBlocks(fast);
  if (!kept.contains(&fast.front())) return fast.eraseFromParent(), nullptr;

  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(fast.getContext(), "", &fast));
  llvm::CallInst* const again =
      builder.CreateCall(&whole, llvm::to_vector_of<llvm::Value*>(llvm::make_pointer_range(fast.args())));
  again->setAttributes(whole.getAttributes().removeFnAttributes(fast.getContext()));
  again->setCallingConv(whole.getCallingConv());
  again->setIsNoInline();
  again->getType()->isVoidTy() ? builder.CreateRetVoid() : builder.CreateRet(again);
  for (llvm::BasicBlock* block : kept) {
    for (llvm::BasicBlock* next : llvm::to_vector(llvm::successors(block))) {
      if (kept.contains(next)) continue;
      next->removePredecessor(block, /*KeepOneInputPHIs=*/true);
      block->getTerminator()->replaceSuccessorWith(next, again->getParent());
    }
  }
  llvm::EliminateUnreachableBlocks(fast);
  for (llvm::BasicBlock& block : fast) llvm::SimplifyInstructionsInBlock(&block);
  fast.setPersonalityFn(nullptr);
  return &fast;
}

}  // namespace hotforge::cpu::detail::regions

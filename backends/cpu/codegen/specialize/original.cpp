#include "original.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/Local.h>

#include "base/liveness.hpp"
#include "slices.hpp"

namespace hotforge::cpu::detail::specializer {
namespace {

/// Folds constant expressions, such as the distance between two labels, so that the analysis sees integers.
void FoldExpressions(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    for (llvm::Use& operand : instruction.operands()) {
      const auto* expression = llvm::dyn_cast<llvm::ConstantExpr>(operand);
      if (expression != nullptr)
        operand.set(llvm::ConstantFoldConstant(expression, function.getParent()->getDataLayout()));
    }
  }
}

}  // namespace

bool Original::CanBeMadeOf(const llvm::Function& function) {
  return !function.isDeclaration() && !function.isPresplitCoroutine() &&
         !function.hasFnAttribute(llvm::Attribute::Naked) &&
         llvm::none_of(function, [](const llvm::BasicBlock& block) { return block.hasAddressTaken(); }) &&
         llvm::none_of(llvm::instructions(function), [&function](const llvm::Instruction& instruction) {
           const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
           return instruction.getType()->isTokenTy() ||
                  llvm::isa<llvm::IndirectBrInst, llvm::CallBrInst>(instruction) ||
                  (call != nullptr && (call->cannotDuplicate() || (call->isMustTailCall() && function.isVarArg()) ||
                                       call->hasFnAttr(llvm::Attribute::ReturnsTwice)));
         });
}

Original::Original(llvm::Function& copy) : function_(copy) {
  llvm::removeUnreachableBlocks(copy);
  FoldExpressions(copy);
  llvm::append_range(values_, llvm::make_pointer_range(copy.args()));
  llvm::append_range(values_, llvm::make_pointer_range(llvm::instructions(copy)));
  for (llvm::Value* value : values_) numbers_.try_emplace(value, numbers_.size());
  context.resize(size());
  primary.resize(size());
  FindInputs();
  FindControlRelevant();
  FindFinalBlocks();
  for (llvm::Instruction& instruction : copy.getEntryBlock()) {
    auto* local = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
    if (local != nullptr && local->isStaticAlloca()) own_objects_.push_back(local);
  }
  has_musttail_call_ =
      llvm::any_of(copy, [](const llvm::BasicBlock& block) { return block.getTerminatingMustTailCall() != nullptr; });
}

std::vector<std::uint32_t> Original::BackwardSliceOf(llvm::Value* value) const {
  Values sources;
  if (IsVariable(value)) sources.insert(value);
  ExtendToBackwardSlice(sources, /*through_comparisons=*/llvm::isa<llvm::ICmpInst>(value));
  std::vector<std::uint32_t> numbers;
  for (const llvm::Value* source : sources) numbers.push_back(NumberOf(source));
  return numbers;
}

void Original::FindInputs() {
  for (const llvm::BasicBlock& block : function_) {
    std::vector<std::uint32_t>& inputs = inputs_[&block];
    for (const llvm::PHINode& phi : block.phis()) inputs.push_back(NumberOf(&phi));
  }
  for (const llvm::Instruction& instruction : llvm::instructions(function_)) {
    if (instruction.getParent()->isEntryBlock()) continue;
    for (const llvm::BasicBlock* block : BlocksWhereLive(instruction)) inputs_[block].push_back(NumberOf(&instruction));
  }
}

void Original::FindFinalBlocks() {
  for (const llvm::BasicBlock* block : llvm::post_order(&function_)) {
    const auto is_final = [this](const llvm::BasicBlock* next) { return IsFinal(*next); };
    if (!llvm::isa<llvm::ReturnInst>(block->getTerminator()) && llvm::all_of(llvm::successors(block), is_final)) {
      final_blocks_.insert(block);
    }
  }
}

void Original::FindControlRelevant() {
  Values relevant = AddressesIn(function_);
  for (llvm::Instruction& instruction : llvm::instructions(function_)) {
    const bool picks = llvm::isa<llvm::BranchInst, llvm::SwitchInst, llvm::SelectInst>(instruction);
    if (picks && IsVariable(instruction.getOperand(0))) relevant.insert(instruction.getOperand(0));
    // A caller may branch on what an accessor, such as `Next(cursor)`, has read.
    if (llvm::isa<llvm::ReturnInst>(instruction) && instruction.getNumOperands() == 1) {
      llvm::Value* returned = instruction.getOperand(0);
      if (llvm::isa<llvm::CastInst>(returned)) returned = llvm::cast<llvm::User>(returned)->getOperand(0);
      if (llvm::isa<llvm::LoadInst>(returned) && returned->getType()->isIntegerTy()) relevant.insert(returned);
    }
    // A callee may branch on an integer argument, or compute an address from the argument.
    if (!llvm::isa<llvm::CallBase>(instruction) || llvm::isa<llvm::IntrinsicInst>(instruction)) continue;
    for (llvm::Value* operand : instruction.operand_values()) {
      if (IsVariable(operand) && operand->getType()->isIntegerTy()) relevant.insert(operand);
    }
  }
  ExtendToBackwardSlice(relevant, /*through_comparisons=*/true);
  control_relevant_.resize(size());
  for (const llvm::Value* value : relevant) control_relevant_.set(NumberOf(value));
}

}  // namespace hotforge::cpu::detail::specializer

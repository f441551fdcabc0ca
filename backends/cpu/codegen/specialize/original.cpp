#include "original.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

namespace hotforge::cpu::detail::specializer {
namespace {

using Values = llvm::SetVector<llvm::Value*>;

bool IsComputation(const llvm::Value* value) {
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(value);
  return llvm::isa<llvm::GetElementPtrInst, llvm::CastInst, llvm::BinaryOperator, llvm::ICmpInst, llvm::PHINode,
                   llvm::SelectInst, llvm::FreezeInst, llvm::ExtractValueInst>(value) ||
         (call != nullptr && call->doesNotAccessMemory());
}

bool IsVariable(const llvm::Value* value) { return llvm::isa<llvm::Instruction, llvm::Argument>(value); }

/// Extends `values` to their backward slice. Floating-point operands are left out, since they lead to no address.
void ExtendToBackwardSlice(Values& values, bool through_comparisons) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!IsComputation(values[i]) || (!through_comparisons && llvm::isa<llvm::ICmpInst>(values[i]))) continue;
    for (llvm::Value* operand : llvm::cast<llvm::User>(values[i])->operand_values()) {
      if (IsVariable(operand) && operand->getType()->isIntOrPtrTy()) values.insert(operand);
    }
  }
}

/// Returns the values that the function loads through, calls, or passes to a call as pointers.
Values AddressesIn(llvm::Function& function) {
  Values addresses;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (!llvm::isa<llvm::LoadInst, llvm::CallBase>(instruction) || llvm::isa<llvm::IntrinsicInst>(instruction))
      continue;
    for (llvm::Value* operand : instruction.operand_values()) {
      if (IsVariable(operand) && operand->getType()->isPointerTy()) addresses.insert(operand);
    }
  }
  return addresses;
}

/// Replaces `condition ? chosen : otherwise` by a branch and a phi. The condition is frozen, since a branch on poison
/// is undefined behavior and a select on poison is not.
void BranchInstead(llvm::Instruction& choice, llvm::Value* chosen, llvm::Value* otherwise) {
  llvm::BasicBlock* const before = choice.getParent();
  llvm::Value* const condition = llvm::IRBuilder<>(&choice).CreateFreeze(choice.getOperand(0));
  const llvm::Instruction* taken =
      llvm::SplitBlockAndInsertIfThen(condition, choice.getIterator(), /*Unreachable=*/false);
  llvm::PHINode* const phi = llvm::IRBuilder<>(&choice).CreatePHI(choice.getType(), 2);
  phi->addIncoming(chosen, const_cast<llvm::BasicBlock*>(taken->getParent()));
  phi->addIncoming(otherwise, before);
  choice.replaceAllUsesWith(phi);
  choice.eraseFromParent();
}

/// LLVM writes a bytecode's conditional jump as `pc = condition ? target : pc + 1`, or as `pc += condition`. Each
/// outcome needs its own edge to stay exact. Where the branch gains nothing, LLVM if-converts the branch again.
void TurnChoicesOfAddressIntoBranches(llvm::Function& function) {
  Values sources = AddressesIn(function);
  ExtendToBackwardSlice(sources, /*through_comparisons=*/false);
  for (llvm::Value* source : sources) {
    auto* choice = llvm::dyn_cast<llvm::Instruction>(source);
    if (choice == nullptr || choice->getNumOperands() == 0 || !choice->getOperand(0)->getType()->isIntegerTy(1))
      continue;
    llvm::Type* const type = choice->getType();
    if (llvm::isa<llvm::SelectInst>(choice) && !type->isIntegerTy(1)) {
      BranchInstead(*choice, choice->getOperand(1), choice->getOperand(2));
    } else if (llvm::isa<llvm::ZExtInst, llvm::SExtInst>(choice)) {
      BranchInstead(*choice, llvm::ConstantInt::getSigned(type, llvm::isa<llvm::ZExtInst>(choice) ? 1 : -1),
                    llvm::Constant::getNullValue(type));
    }
  }
}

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
  TurnChoicesOfAddressIntoBranches(copy);
  llvm::append_range(values_, llvm::make_pointer_range(copy.args()));
  llvm::append_range(values_, llvm::make_pointer_range(llvm::instructions(copy)));
  for (llvm::Value* value : values_) numbers_.try_emplace(value, numbers_.size());
  context.resize(size());
  primary.resize(size());
  FindInputs();
  FindControlRelevant();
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
    // The value is live-in at each block on a backward path from a use to the definition.
    llvm::SmallSetVector<const llvm::BasicBlock*, 8> live_in;
    const auto mark_live_in = [&](const llvm::BasicBlock* block) {
      return block != instruction.getParent() && live_in.insert(block);
    };
    for (const llvm::Use& use : instruction.uses()) {
      const auto* phi = llvm::dyn_cast<llvm::PHINode>(use.getUser());
      mark_live_in(phi != nullptr ? phi->getIncomingBlock(use)
                                  : llvm::cast<llvm::Instruction>(use.getUser())->getParent());
    }
    for (std::size_t i = 0; i < live_in.size(); ++i) {
      inputs_[live_in[i]].push_back(NumberOf(&instruction));
      llvm::for_each(llvm::predecessors(live_in[i]), mark_live_in);
    }
  }
}

void Original::FindControlRelevant() {
  Values relevant = AddressesIn(function_);
  for (llvm::Instruction& instruction : llvm::instructions(function_)) {
    const bool picks = llvm::isa<llvm::BranchInst, llvm::SwitchInst, llvm::SelectInst>(instruction);
    if (picks && IsVariable(instruction.getOperand(0))) relevant.insert(instruction.getOperand(0));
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

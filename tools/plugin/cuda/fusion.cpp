#include "fusion.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/Local.h>

namespace hotforge::plugin {
namespace {

/// A product that is used elsewhere too is fused only where that keeps its factors alive for no longer.
llvm::Instruction* FusableProduct(const llvm::Instruction& sum, unsigned operand) {
  auto* product = llvm::dyn_cast<llvm::Instruction>(sum.getOperand(operand));
  const bool fuses = product != nullptr && product->getOpcode() == llvm::Instruction::FMul &&
                     product->hasAllowContract() && (product->hasOneUse() || product->getParent() == sum.getParent());
  return fuses ? product : nullptr;
}

/// Returns the fused form of an instruction, which it puts before that, or null.
llvm::Value* Fused(llvm::Instruction& sum) {
  llvm::IRBuilder<> builder(&sum);
  const auto fuse = [&](llvm::ArrayRef<llvm::Value*> operands) {
    return builder.CreateIntrinsic(llvm::Intrinsic::fma, {sum.getType()}, operands, &sum);
  };
  if (auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&sum);
      call && call->getIntrinsicID() == llvm::Intrinsic::fmuladd)
    return fuse({call->getArgOperand(0), call->getArgOperand(1), call->getArgOperand(2)});
  const bool subtracts = sum.getOpcode() == llvm::Instruction::FSub;
  if ((!subtracts && sum.getOpcode() != llvm::Instruction::FAdd) || !sum.hasAllowContract()) return nullptr;
  for (const unsigned side : {0U, 1U}) {
    const llvm::Instruction* const product = FusableProduct(sum, side);
    if (product == nullptr) continue;
    llvm::Value* factor = product->getOperand(0);
    llvm::Value* addend = sum.getOperand(1 - side);
    llvm::Value*& subtracted = side == 0 ? addend : factor;
    if (subtracts) subtracted = builder.CreateFNeg(subtracted);
    return fuse({factor, product->getOperand(1), addend});
  }
  return nullptr;
}

}  // namespace

void FixFusions(llvm::Module& module) {
  for (llvm::Function& function : module) {
    llvm::SmallVector<llvm::WeakTrackingVH> replaced;
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      if (llvm::Value* const fused = Fused(instruction)) {
        instruction.replaceAllUsesWith(fused);
        replaced.emplace_back(&instruction);
      }
    }
    llvm::RecursivelyDeleteTriviallyDeadInstructionsPermissive(replaced);
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      if (llvm::isa<llvm::FPMathOperator>(instruction)) instruction.setHasAllowContract(false);
    }
  }
}

}  // namespace hotforge::plugin

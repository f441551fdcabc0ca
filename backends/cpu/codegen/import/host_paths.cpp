#include "host_paths.hpp"

#include <llvm/Analysis/InstructionSimplify.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

#include "base/assembly.hpp"

namespace hotforge::cpu::detail {
namespace {

using MayBeMissing = llvm::function_ref<bool(const llvm::GlobalObject&)>;

bool IsConstantTest(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  return call != nullptr && call->getIntrinsicID() == llvm::Intrinsic::is_constant;
}

void FailConstantTests(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (IsConstantTest(instruction)) instruction.replaceAllUsesWith(llvm::ConstantInt::getFalse(instruction.getType()));
  }
  llvm::removeUnreachableBlocks(function);
  do {
    for (llvm::BasicBlock& block : function) llvm::SimplifyInstructionsInBlock(&block);
  } while (llvm::removeUnreachableBlocks(function));
}

bool MayFailToBuild(const llvm::Instruction& instruction, MayBeMissing may_be_missing) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  return IsAssembly(instruction) || (call != nullptr && call->hasFnAttr("dontcall-error")) ||
         llvm::any_of(instruction.operand_values(), [&](const llvm::Value* operand) {
           const auto* object = llvm::dyn_cast<llvm::GlobalObject>(llvm::getUnderlyingObject(operand));
           return object != nullptr && may_be_missing(*object);
         });
}

bool ConstantTestsHideARisk(llvm::Function& function, MayBeMissing may_be_missing) {
  if (llvm::none_of(llvm::instructions(function), IsConstantTest)) return false;
  llvm::ValueToValueMapTy in_host;
  llvm::Function& as_in_host = *llvm::CloneFunction(&function, in_host);
  FailConstantTests(as_in_host);
  const bool hides = llvm::any_of(llvm::instructions(function), [&](const llvm::Instruction& instruction) {
    const llvm::Value* const kept = in_host.lookup(&instruction);
    return !llvm::isa_and_nonnull<llvm::Instruction>(kept) && MayFailToBuild(instruction, may_be_missing);
  });
  as_in_host.eraseFromParent();
  return hides;
}

/// Passes each variable operand that has a choice of constraints through empty assembly, which hides its value.
void HideOperands(llvm::CallBase& call) {
  unsigned position = 0;
  for (const auto& constraint : llvm::cast<llvm::InlineAsm>(call.getCalledOperand())->ParseConstraints()) {
    if (!constraint.hasArg()) continue;
    llvm::Use& operand = call.getArgOperandUse(position++);
    llvm::Type* const type = operand->getType();
    const bool has_choice =
        constraint.isMultipleAlternative || constraint.Codes.size() > 1 || llvm::is_contained(constraint.Codes, "X");
    const bool fits_a_register = type->isIntOrPtrTy() && type->getScalarSizeInBits() <= 64;
    if (!has_choice || !fits_a_register || constraint.isIndirect || llvm::isa<llvm::Constant>(operand)) continue;
    llvm::CallInst* const hidden = llvm::IRBuilder<>(&call).CreateCall(
        llvm::InlineAsm::get(llvm::FunctionType::get(type, type, false), "", "=r,0", /*hasSideEffects=*/false),
        operand.get());
    hidden->setDoesNotAccessMemory();
    hidden->setDoesNotThrow();
    operand.set(hidden);
  }
}

}  // namespace

void KeepToHostsPaths(llvm::Function& function, MayBeMissing may_be_missing) {
  if (ConstantTestsHideARisk(function, may_be_missing)) FailConstantTests(function);
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (IsAssembly(instruction)) HideOperands(llvm::cast<llvm::CallBase>(instruction));
  }
}

}  // namespace hotforge::cpu::detail

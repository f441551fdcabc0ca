#include "clamping.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace hotforge::cpu::detail::gpu {
namespace {

/// Returns values that no signature makes constant: those that follow from a thread's place, or from an argument that
/// is not in the key, with no choice on the way.
llvm::SetVector<const llvm::Value*> NeverConstant(llvm::Function& kernel, const device::Job& job) {
  llvm::SetVector<const llvm::Value*> found;
  for (const llvm::Argument& parameter : kernel.args()) {
    if (!job.constants.contains(parameter.getArgNo())) found.insert(&parameter);
  }
  for (const llvm::Function& function : *kernel.getParent()) {
    if (function.getName().contains(".sreg.tid.") || function.getName().contains(".sreg.laneid"))
      found.insert(&function);
  }
  for (std::size_t i = 0; i < found.size(); ++i) {
    for (const llvm::User* user : found[i]->users()) {
      if (llvm::isa<llvm::BinaryOperator, llvm::CastInst, llvm::GetElementPtrInst, llvm::IntrinsicInst, llvm::LoadInst>(
              user))
        found.insert(user);
    }
  }
  return found;
}

llvm::Value* Clamped(llvm::Instruction& instruction) {
  llvm::IRBuilder<> builder(&instruction);
  llvm::Type* const type = instruction.getType();
  llvm::Value* const operand = instruction.getOperand(0);
  if (!instruction.isShift()) {
    const bool is_signed = llvm::isa<llvm::FPToSIInst>(instruction);
    return builder.CreateIntrinsic(is_signed ? llvm::Intrinsic::fptosi_sat : llvm::Intrinsic::fptoui_sat,
                                   {type, operand->getType()}, {operand});
  }
  llvm::Value* const amount = instruction.getOperand(1);
  llvm::Constant* const most = llvm::ConstantInt::get(type, type->getScalarSizeInBits() - 1);
  llvm::Value* const beyond = instruction.getOpcode() == llvm::Instruction::AShr ? builder.CreateAShr(operand, most)
                                                                                 : llvm::Constant::getNullValue(type);
  llvm::Value* const fits = builder.CreateICmpULE(amount, most);
  return builder.CreateSelect(fits, builder.Insert(instruction.clone()), beyond);
}

}  // namespace

void SpellOutClamping(llvm::Function& kernel, const device::Job& job) {
  constexpr unsigned kNarrowestClamped = 32;
  const llvm::SetVector<const llvm::Value*> never_constant = NeverConstant(kernel, job);
  llvm::SmallVector<llvm::Instruction*> clamping;
  for (llvm::Function& function : *kernel.getParent()) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      if (!instruction.isShift() && !llvm::isa<llvm::FPToSIInst, llvm::FPToUIInst>(instruction)) continue;
      const llvm::Value* const limited = instruction.getOperand(instruction.isShift() ? 1 : 0);
      if (instruction.getType()->getScalarSizeInBits() >= kNarrowestClamped && !llvm::isa<llvm::Constant>(limited) &&
          !never_constant.contains(limited))
        clamping.push_back(&instruction);
    }
  }
  for (llvm::Instruction* instruction : clamping) {
    instruction->replaceAllUsesWith(Clamped(*instruction));
    instruction->eraseFromParent();
  }
}

void UsePlainConversions(llvm::Module& module) {
  for (llvm::Function& function : module) {
    const bool is_signed = function.getIntrinsicID() == llvm::Intrinsic::fptosi_sat;
    if (!is_signed && function.getIntrinsicID() != llvm::Intrinsic::fptoui_sat) continue;
    for (llvm::User* user : llvm::make_early_inc_range(function.users())) {
      auto& call = llvm::cast<llvm::CallBase>(*user);
      call.replaceAllUsesWith(llvm::IRBuilder<>(&call).CreateCast(
          is_signed ? llvm::Instruction::FPToSI : llvm::Instruction::FPToUI, call.getArgOperand(0), call.getType()));
      call.eraseFromParent();
    }
  }
}

}  // namespace hotforge::cpu::detail::gpu

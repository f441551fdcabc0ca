#pragma once

#include <llvm/IR/IntrinsicInst.h>

#include <array>

namespace hotforge::cpu::detail {

/// Says whether an instruction works with its function's own frame, and so cannot run in another's.
inline bool UsesOwnFrame(const llvm::Instruction& instruction) {
  const auto* local = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  const std::array of_frame{llvm::Intrinsic::stacksave,     llvm::Intrinsic::stackrestore,
                            llvm::Intrinsic::frameaddress,  llvm::Intrinsic::addressofreturnaddress,
                            llvm::Intrinsic::returnaddress, llvm::Intrinsic::eh_dwarf_cfa,
                            llvm::Intrinsic::vastart,       llvm::Intrinsic::eh_sjlj_setjmp};
  return (local != nullptr && !local->isStaticAlloca()) || instruction.getType()->isScalableTy() ||
         (call != nullptr &&
          (llvm::is_contained(of_frame, call->getIntrinsicID()) || call->hasFnAttr(llvm::Attribute::ReturnsTwice)));
}

/// Says whether an instruction may be copied to another function, and its value be kept in memory.
inline bool CanRunElsewhere(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  return !UsesOwnFrame(instruction) && !instruction.getType()->isTokenTy() && !instruction.getType()->isX86_AMXTy() &&
         !llvm::isa<llvm::CallBrInst>(instruction) && (call == nullptr || !call->cannotDuplicate());
}

/// Removes what describes one frame, one loop or one run of a scope, and so does not hold in a copy that starts
/// elsewhere. Returns true if that is all that the instruction is, so that it must be erased.
inline bool ForgetPlace(llvm::Instruction& instruction) {
  for (const unsigned kind : {llvm::LLVMContext::MD_alias_scope, llvm::LLVMContext::MD_noalias,
                              llvm::LLVMContext::MD_access_group, llvm::LLVMContext::MD_loop}) {
    instruction.setMetadata(kind, nullptr);
  }
  auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  if (call != nullptr && call->isMustTailCall()) call->setTailCallKind(llvm::CallInst::TCK_Tail);
  return instruction.isLifetimeStartOrEnd() || llvm::isa<llvm::NoAliasScopeDeclInst>(instruction);
}

}  // namespace hotforge::cpu::detail

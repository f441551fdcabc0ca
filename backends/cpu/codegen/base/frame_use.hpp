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

inline constexpr std::uint64_t kAlignmentOfLocals = 16;

/// Calls `visit(local, offset)` for each local variable of a function, laid out one after another. Returns their size,
/// or the largest number if one needs more alignment.
inline std::uint64_t LayOutLocals(llvm::Function& function,
                                  llvm::function_ref<void(llvm::AllocaInst&, std::uint64_t)> visit) {
  std::uint64_t bytes = 0;
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(function.getEntryBlock())) {
    auto* local = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
    if (local == nullptr) continue;
    if (local->getAlign() > kAlignmentOfLocals) return UINT64_MAX;
    const std::uint64_t offset = bytes;
    bytes += llvm::alignTo(local->getAllocationSize(function.getDataLayout()).value_or(llvm::TypeSize::getFixed(0)),
                           kAlignmentOfLocals);
    visit(*local, offset);
  }
  return bytes;
}

inline std::uint64_t RoomForLocals(llvm::Function& function) {
  return LayOutLocals(function, [](llvm::AllocaInst& /*local*/, std::uint64_t /*offset*/) {});
}

}  // namespace hotforge::cpu::detail

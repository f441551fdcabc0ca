#include "frames.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/MemoryBuiltins.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include "barriers.hpp"
#include "base/cleanup.hpp"

namespace hotforge::cpu::detail {
namespace {

/// A test for the stack's overflow only compares the address, and any nearby frame will do for that.
bool IsOnlyCompared(const llvm::Instruction& address) {
  llvm::SmallSetVector<const llvm::User*, 8> users(address.user_begin(), address.user_end());
  for (std::size_t i = 0; i < users.size(); ++i) {
    const llvm::User* user = users[i];
    if (llvm::isa<llvm::ICmpInst>(user)) continue;
    if (!llvm::isa<llvm::CastInst, llvm::BinaryOperator, llvm::GetElementPtrInst>(user)) return false;
    users.insert(user->user_begin(), user->user_end());
  }
  return true;
}

bool NeedsOwnFrame(const llvm::IntrinsicInst& call) {
  const llvm::Intrinsic::ID id = call.getIntrinsicID();
  return id == llvm::Intrinsic::returnaddress || (id == llvm::Intrinsic::frameaddress && !IsOnlyCompared(call));
}

}  // namespace

void KeepFrameAsInHost(llvm::Function& function) {
  const bool calls_setjmp = function.callsFunctionThatReturnsTwice();
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    auto* local = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
    if (local != nullptr && calls_setjmp) AddBarrierBefore(*local->getNextNode(), local);
    auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (call == nullptr) continue;
    if (call->getIntrinsicID() == llvm::Intrinsic::objectsize) {
      const llvm::DataLayout& layout = function.getParent()->getDataLayout();
      call->replaceAllUsesWith(llvm::lowerObjectSizeCall(call, layout, nullptr, /*MustSucceed=*/true));
      call->eraseFromParent();
    } else if (NeedsOwnFrame(*call)) {
      ForbidInlining(function);
      // Without an effect, two calls of the function would be merged.
      function.removeFnAttr(llvm::Attribute::Memory);
      llvm::IRBuilder<>(call).CreateIntrinsic(llvm::Type::getVoidTy(call->getContext()), llvm::Intrinsic::sideeffect,
                                              {});
    }
  }
}

}  // namespace hotforge::cpu::detail

#include "relocatable_code.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ReplaceConstant.h>

#include "exchange/object_records.hpp"

namespace hotforge::plugin {

void JumpByComparing(llvm::IndirectBrInst& jump, llvm::ArrayRef<Label> labels) {
  llvm::BasicBlock* const origin = jump.getParent();
  llvm::IRBuilder<> builder(origin);
  builder.SetCurrentDebugLocation(jump.getDebugLoc());
  const auto distance_to = [&](llvm::Value* address) {
    return builder.CreateSub(builder.CreatePtrToInt(address, builder.getInt64Ty()),
                             builder.CreatePtrToInt(labels.front().first, builder.getInt64Ty()));
  };
  const auto start_block = [&] { return llvm::BasicBlock::Create(jump.getContext(), "", origin->getParent()); };
  llvm::Value* const wanted = labels.empty() ? nullptr : distance_to(jump.getAddress());
  builder.SetInsertPoint(builder.CreateBr(start_block())->getSuccessor(0));
  for (const auto& [address, destination] : labels) {
    for (llvm::PHINode& phi : destination->phis()) {
      phi.addIncoming(phi.getIncomingValueForBlock(origin), builder.GetInsertBlock());
    }
    llvm::BasicBlock* const next = start_block();
    builder.CreateCondBr(builder.CreateICmpEQ(wanted, distance_to(address)), destination, next);
    builder.SetInsertPoint(next);
  }
  builder.CreateUnreachable();
  for (llvm::BasicBlock* destination : jump.successors()) {
    destination->removePredecessor(origin, /*KeepOneInputPHIs=*/true);
  }
  jump.eraseFromParent();
}

llvm::MemoryEffects ReadsThread() { return llvm::MemoryEffects::inaccessibleMemOnly(llvm::ModRefInfo::Ref); }

llvm::Function& UseAccessor(llvm::GlobalVariable& variable) {
  auto* accessor =
      llvm::Function::Create(llvm::FunctionType::get(variable.getType(), false), llvm::Function::ExternalLinkage,
                             "address of " + variable.getName() + cpu::detail::kPrivateSuffix, variable.getParent());
  accessor->setMemoryEffects(ReadsThread());
  accessor->setDoesNotThrow();
  accessor->setWillReturn();
  accessor->setSpeculatable();
  accessor->addRetAttr(llvm::Attribute::getWithAlignment(variable.getContext(), variable.getAlign().valueOrOne()));

  llvm::convertUsersOfConstantsToInstructions({&variable});
  while (!variable.use_empty()) {
    llvm::Use& use = *variable.use_begin();
    auto* user = llvm::cast<llvm::Instruction>(use.getUser());
    if (auto* phi = llvm::dyn_cast<llvm::PHINode>(user)) {
      llvm::BasicBlock* const block = phi->getIncomingBlock(use);
      phi->setIncomingValueForBlock(block, llvm::IRBuilder<>(block->getTerminator()).CreateCall(accessor));
      continue;
    }
    llvm::Value* const address = llvm::IRBuilder<>(user).CreateCall(accessor);
    const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(user);
    if (call != nullptr && call->getIntrinsicID() == llvm::Intrinsic::threadlocal_address) {
      user->replaceAllUsesWith(address);
      user->eraseFromParent();
    } else {
      use.set(address);
    }
  }
  return *accessor;
}

void DropBuildTimeCalls(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    switch (call != nullptr ? call->getIntrinsicID() : llvm::Intrinsic::not_intrinsic) {
      case llvm::Intrinsic::type_test:
      case llvm::Intrinsic::public_type_test:
        call->replaceAllUsesWith(llvm::ConstantInt::getTrue(call->getType()));
        break;
      case llvm::Intrinsic::annotation:
      case llvm::Intrinsic::ptr_annotation: call->replaceAllUsesWith(call->getArgOperand(0)); break;
      case llvm::Intrinsic::var_annotation: break;
      default: continue;
    }
    call->eraseFromParent();
  }
}

}  // namespace hotforge::plugin

#include "stand_ins.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

namespace hotforge::plugin {
namespace {

llvm::BasicBlock* StartFunction(llvm::FunctionType* type, llvm::GlobalValue& stands_for) {
  auto* function = llvm::Function::createWithDefaultAttr(type, llvm::Function::InternalLinkage, 0,
                                                         stands_for.getName() + ".hotforge", stands_for.getParent());
  if (stands_for.hasLocalLinkage()) function->setComdat(stands_for.getComdat());
  return llvm::BasicBlock::Create(function->getContext(), "", function);
}

}  // namespace

llvm::Function* AddAccessor(llvm::GlobalValue& value) {
  llvm::IRBuilder<> builder(StartFunction(llvm::FunctionType::get(value.getType(), false), value));
  return builder.CreateRet(builder.CreateThreadLocalAddress(&value))->getFunction();
}

bool DependsOnItsCaller(const llvm::GlobalValue& value) {
  const auto* function = llvm::dyn_cast<llvm::Function>(&value);
  return function != nullptr && function->isDeclaration() && function->getReturnType()->isPointerTy() &&
         llvm::is_contained({"dlopen", "dlmopen", "dlsym", "dlvsym"}, function->getName()) &&
         !function->hasExternalWeakLinkage() && !function->hasAddressTaken();
}

llvm::Function* AddForwarder(llvm::Function& callee) {
  llvm::IRBuilder<> builder(StartFunction(callee.getFunctionType(), callee));
  llvm::Function* forwarder = builder.GetInsertBlock()->getParent();
  const llvm::SmallVector<llvm::Value*> arguments(llvm::make_pointer_range(forwarder->args()));
  llvm::CallInst* call = builder.CreateCall(&callee, arguments);
  call->setTailCallKind(llvm::CallInst::TCK_NoTail);
  builder.CreateRet(call);
  return forwarder;
}

}  // namespace hotforge::plugin

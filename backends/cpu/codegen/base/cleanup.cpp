#include "cleanup.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Scalar/SCCP.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "pass_runner.hpp"

namespace hotforge::cpu::detail {

void FoldConstants(const Workspace& workspace, llvm::Function& function) {
  llvm::FunctionPassManager passes;
  passes.addPass(llvm::SROAPass(llvm::SROAOptions::PreserveCFG));
  passes.addPass(llvm::SCCPPass());
  passes.addPass(llvm::EarlyCSEPass());
  passes.addPass(llvm::SimplifyCFGPass());
  PassRunner(workspace).Run(std::move(passes), function);
}

void RemoveUnreachable(llvm::Module& module) {
  llvm::ModuleAnalysisManager unused;
  llvm::GlobalDCEPass().run(module, unused);
}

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

void ForbidInlining(llvm::Function& function) {
  function.removeFnAttr(llvm::Attribute::AlwaysInline);
  function.addFnAttr(llvm::Attribute::NoInline);
}

void MakeImport(llvm::GlobalObject& object) {
  if (auto* function = llvm::dyn_cast<llvm::Function>(&object)) function->deleteBody();
  if (auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(&object)) variable->setInitializer(nullptr);
  object.setLinkage(llvm::GlobalValue::ExternalLinkage);
  object.setDSOLocal(false);
}

}  // namespace hotforge::cpu::detail

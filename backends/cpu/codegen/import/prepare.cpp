#include "prepare.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "base/cleanup.hpp"
#include "base/libm.hpp"
#include "exchange/names.hpp"
#include "register_pairs.hpp"

namespace hotforge::cpu::detail {
namespace {

void KeepOnlyAdapterVisible(llvm::Module& module) {
  for (llvm::GlobalValue& value : module.global_values()) {
    if (value.getName().starts_with("llvm.")) continue;
    value.setVisibility(llvm::GlobalValue::DefaultVisibility);
    if (auto* object = llvm::dyn_cast<llvm::GlobalObject>(&value)) {
      object->setComdat(nullptr);
      object->setSection("");
    }
    if (value.isDeclarationForLinker()) {
      value.setDSOLocal(false);  // The host may be more than 2 GiB away.
    } else if (value.getName() != llvm::StringRef(kAdapterName) && !value.hasLocalLinkage()) {
      value.setLinkage(llvm::GlobalValue::InternalLinkage);
    }
  }
  module.getComdatSymbolTable().clear();
}

void FitAttributes(llvm::Function& function, const Options& options) {
  // Clang gives both to every function at -O0.
  if (function.hasOptNone()) function.removeFnAttr(llvm::Attribute::NoInline);
  function.removeFnAttr(llvm::Attribute::OptimizeNone);
  // An unwind table takes memory and a place in the arena, so only code that can unwind gets one.
  function.removeFnAttr(llvm::Attribute::UWTable);
  // Inlining a recursion that has been unrolled would give every call the stack that only the deepest needs.
  function.addFnAttr("inline-max-stacksize", "16384");
  if (options.register_with_gdb) function.setUWTableKind(llvm::UWTableKind::Async);
  if (options.optimize_for_size) function.addFnAttr(llvm::Attribute::OptimizeForSize);
}

void SplitMultiplyAdd(llvm::IntrinsicInst& call) {
  llvm::IRBuilder<> builder(&call);
  builder.setFastMathFlags(call.getFastMathFlags());
  call.replaceAllUsesWith(
      builder.CreateFAdd(builder.CreateFMul(call.getArgOperand(0), call.getArgOperand(1)), call.getArgOperand(2)));
  call.eraseFromParent();
}

void FitFloatingPoint(llvm::Instruction& instruction, const Options& options) {
  if (!llvm::isa<llvm::FPMathOperator>(instruction)) return;
  if (options.fast_math) return instruction.setFast(true);
  if (options.contract) instruction.setHasAllowContract(true);
  auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  if (call == nullptr) return;
  if (IsInexactMath(*call) && !call->hasApproxFunc()) {
    call->addFnAttr(llvm::Attribute::NoBuiltin);
  } else if (call->getIntrinsicID() == llvm::Intrinsic::fmuladd && !options.contract) {
    SplitMultiplyAdd(*llvm::cast<llvm::IntrinsicInst>(call));
  }
}

/// The constants reach the kernel's body only if it is inlined, however large it is.
void InlineInto(llvm::Function& adapter) {
  for (llvm::Instruction& instruction : llvm::instructions(adapter)) {
    auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
    if (callee != nullptr && !callee->isDeclaration()) call->addFnAttr(llvm::Attribute::AlwaysInline);
  }
}

}  // namespace

void FitToOptions(llvm::Function& function, const Options& options) {
  FitAttributes(function, options);
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    FitFloatingPoint(instruction, options);
  }
}

void Prepare(Workspace& workspace, const Options& options) {
  llvm::Module& module = *workspace.module;
  workspace.SetTarget();
  KeepOnlyAdapterVisible(module);
  RemoveUnreachable(module);
  for (llvm::Function* function : llvm::to_vector(llvm::make_pointer_range(module))) SplitRegisterPairs(*function);
  for (llvm::Function& function : module) {
    // With these, the function would be compiled for the machine that made the IR.
    for (const char* name : {"target-cpu", "target-features", "tune-cpu"}) function.removeFnAttr(name);
    if (!function.isDeclaration()) FitToOptions(function, options);
  }
  InlineInto(*module.getFunction(kAdapterName));
}

}  // namespace hotforge::cpu::detail

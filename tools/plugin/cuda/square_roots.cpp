#include "square_roots.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Operator.h>

namespace hotforge::plugin {

void UseExactSquareRoots(llvm::Module& module) {
  for (const char* name : {"__nv_sqrtf", "__nv_hypotf", "__nv_norm3df", "__nv_norm4df", "__nv_normf", "__nv_jnf"}) {
    llvm::Function* const function = module.getFunction(name);
    const auto is_approximate = [](const llvm::User* call) {
      return llvm::isa<llvm::FPMathOperator>(call) && llvm::cast<llvm::FPMathOperator>(call)->hasApproxFunc();
    };
    if (function == nullptr || (!function->use_empty() && llvm::all_of(function->users(), is_approximate))) continue;
    for (llvm::Instruction& instruction : llvm::instructions(*function)) {
      auto* const call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      llvm::StringRef variant = call != nullptr ? call->getCalledOperand()->getName() : "";
      if (call != nullptr && variant.consume_front("llvm.nvvm.sqrt.approx"))
        call->setCalledFunction(
            module.getOrInsertFunction(("llvm.nvvm.sqrt.rn" + variant).str(), call->getFunctionType()));
    }
  }
}

}  // namespace hotforge::plugin

#include "sums_across_calls.hpp"

#include <llvm/TargetParser/Triple.h>
#include <llvm/Transforms/Utils/Local.h>

#include "base/libm.hpp"

namespace hotforge::cpu::detail::loops {

void KeepSumsOnStack(llvm::Module& module) {
  if (!llvm::Triple(module.getTargetTriple()).isX86()) return;
  const auto calls_libm = [](const llvm::Instruction& instruction) {
    return llvm::isa<llvm::CallBase>(instruction) && IsInexactMath(llvm::cast<llvm::CallBase>(instruction));
  };
  llvm::SmallVector<llvm::PHINode*> carried;
  for (llvm::Function& function : module) {
    for (llvm::BasicBlock& block : function) {
      // Only a loop of one block is sure to make the call in each step.
      if (!llvm::is_contained(llvm::successors(&block), &block)) continue;
      const auto call = llvm::find_if(block, calls_libm);
      const auto is_after_call = [&](const llvm::User* user) {
        const auto* instruction = llvm::cast<llvm::Instruction>(user);
        return instruction->getParent() == &block && call->comesBefore(instruction);
      };
      for (llvm::PHINode& phi : block.phis()) {
        if (call != block.end() && phi.getType()->isFloatingPointTy() && llvm::all_of(phi.users(), is_after_call))
          carried.push_back(&phi);
      }
    }
  }
  for (llvm::PHINode* phi : carried) llvm::DemoteRegToStack(*phi);
}

}  // namespace hotforge::cpu::detail::loops

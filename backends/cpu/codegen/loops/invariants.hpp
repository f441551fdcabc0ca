#pragma once

#include <llvm/IR/PassManager.h>

namespace hotforge::cpu::detail::loops {

/// Takes an interpreter's own work out of a loop over inputs: guards, loads from its nodes, and stores to its scratch
/// memory. Only the compiling thread uses it.
///
///     for (i = 0; i < n; ++i) {
///       if (node->op != kAdd) goto exit;
///       vm->stack[0] = node->column[i];
///       out[i] = vm->stack[0] + node->number;
///     }
///
/// Any store here may change the node, so LLVM must keep every load and the guard in the loop. This pass makes those
/// once, ahead of it, in the order of the first iteration, and checks that no store's range meets them. It also checks
/// that stores to fixed addresses meet nothing else, so LLVM can keep `stack[0]` in a register. If a check or a guard
/// fails, the loop runs as it was.
///
/// It leaves what only some iterations do, and all that follows a branch on data that leaves the loop.
class HoistInvariants : public llvm::PassInfoMixin<HoistInvariants> {
 public:
  // NOLINTNEXTLINE(readability-identifier-naming): the pass manager calls it by name.
  static llvm::PreservedAnalyses run(llvm::Function& function, llvm::FunctionAnalysisManager& analyses);
};

}  // namespace hotforge::cpu::detail::loops

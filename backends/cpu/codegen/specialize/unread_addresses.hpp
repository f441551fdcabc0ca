#pragma once

#include <llvm/IR/PassManager.h>

namespace hotforge::cpu::detail::specializer {

/// Removes the stores of a local variable's address that nothing loads again. Only the compiling thread uses it.
///
///     iterator.size = &iterator.own_size;
///
/// Residual code still has every store, though the loads have folded. LLVM takes a variable whose address is stored to
/// have escaped, and keeps it in memory. This pass assumes that no variable has escaped, and then drops those with a
/// use that shows otherwise, until the rest are consistent.
class RemoveUnreadAddresses : public llvm::PassInfoMixin<RemoveUnreadAddresses> {
 public:
  // NOLINTNEXTLINE(readability-identifier-naming): the pass manager calls it by name.
  static llvm::PreservedAnalyses run(llvm::Function& function, llvm::FunctionAnalysisManager& analyses);
};

}  // namespace hotforge::cpu::detail::specializer

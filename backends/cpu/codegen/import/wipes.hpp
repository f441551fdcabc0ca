#pragma once

#include <llvm/IR/PassManager.h>

namespace hotforge::cpu::detail {

/// Marks each `memset` of the function's own result, which makes a value and is no wipe, even if nothing reads it.
void MarkFillsOfResult(llvm::Function& function);

/// Puts a barrier after each `memset`, or call that only writes, whose bytes have been in use, and are not read again
/// before their object is freed or goes out of scope. The host's compiler has removed those that it could see. So one
/// that is left was hidden by an edge, which is how programs wipe a secret:
///
///     Wipe(key, sizeof *key);  // in another file
///     free(key);
///
/// It must run between inlining and the removal of dead stores. Only the compiling thread uses it.
class KeepWipes : public llvm::PassInfoMixin<KeepWipes> {
 public:
  // NOLINTNEXTLINE(readability-identifier-naming): the pass manager calls it by name.
  static llvm::PreservedAnalyses run(llvm::Function& function, llvm::FunctionAnalysisManager& analyses);
};

}  // namespace hotforge::cpu::detail

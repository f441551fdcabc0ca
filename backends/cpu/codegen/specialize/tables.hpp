#pragma once

#include <llvm/IR/PassManager.h>

#include "constant_memory.hpp"
#include "suspects.hpp"

namespace hotforge::cpu::detail::specializer {

/// Has a load from a node read a private *table* instead, if its index is proven to stay within listed numbers. Only
/// the compiling thread uses it.
///
///     for (int k = 0; k < 7; ++k) sum += taps[k] * x[i + k];
///
/// The specializer leaves such a loop to LLVM. LLVM knows that no store changes a table, and folds the loads from it
/// once it has unrolled the loop. Only loads use the table, so every address that the code can see is still the
/// caller's.
class ReadFromTables : public llvm::PassInfoMixin<ReadFromTables> {
 public:
  /// The arguments must outlive the pass.
  ReadFromTables(const ConstantMemory& memory, const Suspects& suspects) : memory_(&memory), suspects_(&suspects) {}

  // NOLINTNEXTLINE(readability-identifier-naming): the pass manager calls it by name.
  llvm::PreservedAnalyses run(llvm::Function& function, llvm::FunctionAnalysisManager& analyses) const;

 private:
  const ConstantMemory* memory_;
  const Suspects* suspects_;
};

}  // namespace hotforge::cpu::detail::specializer

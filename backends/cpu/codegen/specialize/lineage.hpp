#pragma once

#include <llvm/IR/InstrTypes.h>

#include <memory>
#include <vector>

#include "original.hpp"

namespace hotforge::cpu::detail::specializer {

/// Says whether a value chooses between two others with no branch, as a `select` does.
bool IsChoice(const llvm::Value& value);

/// Turns each branch of `Lineage::BranchOnChoices` back into a `select` if its outcomes have not been kept apart. A
/// branch on data is often mispredicted, and LLVM would restore only some.
void RestoreChoices(llvm::Function& residual);

/// The Originals of one function. The analysis may find that the function would fold further in another shape, and then
/// goes on with a *revision* that has that shape. Earlier revisions stay, for the versions that were planned from
/// them. Only the compiling thread uses this class.
class Lineage {
 public:
  /// Takes ownership of `copy`. `is_fresh` says that no earlier run of the specializer has written the function.
  Lineage(llvm::Function& copy, bool is_fresh);

  [[nodiscard]] Original& latest() const { return *revisions_.back(); }
  [[nodiscard]] bool is_fresh() const { return is_fresh_; }

  /// LLVM writes a bytecode's conditional jump as `pc = condition ? target : pc + 1`, or as `pc += condition`. Each
  /// outcome needs its own edge to stay exact. So this revision has a branch for each such choice that leads to an
  /// address, or is in `slice`.
  bool BranchOnChoices(llvm::ArrayRef<std::uint32_t> slice);

  /// A version has one result, which is the meet over its returns. So this revision has the callee's body in place of
  /// a call that may leave a program counter at several places.
  bool Inline(const llvm::CallBase& call, const Original& callee);

  /// This is set for a function that would need an exit, and cannot have one. Its calls are then opaque.
  bool is_refused = false;

 private:
  bool Revise(llvm::function_ref<bool(llvm::Function&, llvm::function_ref<llvm::Value*(const llvm::Value*)>)> edit);

  std::vector<std::unique_ptr<Original>> revisions_;
  bool is_fresh_;
};

}  // namespace hotforge::cpu::detail::specializer

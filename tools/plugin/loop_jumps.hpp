#pragma once

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/Instructions.h>

namespace hotforge::plugin {

/// Tells a guest's jumps, calls and returns from its steps to the next instruction. Every loop of the guest's has a
/// jump, so steps need no gate. A wrong answer only costs time. It is a local variable of one run of the plugin.
class Jumps {
 public:
  /// `pcs` are the program counters from which a step can start.
  explicit Jumps(llvm::ArrayRef<llvm::Value*> pcs);

  /// Returns what a program counter advances with: itself, or for `&code[index]` the index.
  static llvm::Value* PositionOf(llvm::Value* pc);

  /// Says whether a position is always some fixed distance after one of the program counters.
  [[nodiscard]] bool IsStep(llvm::Value* position) const;
  /// Does the same for a position that is one of those itself.
  [[nodiscard]] bool IsMadeByAStep(llvm::Value* position) const;

 private:
  bool FollowsEarlier(llvm::Value* position, llvm::SmallPtrSetImpl<llvm::Value*>& seen) const;

  llvm::SmallPtrSet<llvm::Value*, 16> positions_;
};

}  // namespace hotforge::plugin

#pragma once

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SmallBitVector.h>
#include <llvm/IR/InstrTypes.h>

// These estimate where a specialization's constants go within one function. They decide only which callees are worth a
// copy, so a wrong answer costs time and never changes a result. Only the compiling thread uses them.
namespace hotforge::cpu::detail {

/// Marks the constants that a function passes or stores as it comes from the host. The host's compiler had those too,
/// so they are no reason to compile a callee again.
void MarkLiterals(llvm::Function& function);

/// Says whether an argument has become a constant since `MarkLiterals`.
bool IsNewConstant(const llvm::CallBase& call, unsigned position);

/// Returns the calls that a function can make on its way to returning. The rest throw, abort or clean up.
llvm::SmallVector<llvm::CallBase*> UsualCalls(llvm::Function& function);

/// The values that are not constants yet, but hold one or may become one once calls are inlined. An example is the
/// address of a local struct whose size member has been set.
class Carriers {
 public:
  /// This one is empty.
  Carriers() = default;
  /// `parameters` says which of the function's own are carriers.
  Carriers(const llvm::Function& function, const llvm::SmallBitVector& parameters);

  /// Says which of a call's arguments are carriers.
  [[nodiscard]] llvm::SmallBitVector Among(const llvm::CallBase& call) const;

 private:
  [[nodiscard]] bool Carries(const llvm::Value* value) const;
  void Visit(const llvm::Instruction& instruction);
  void VisitCall(const llvm::CallBase& call);
  void AddLocalAt(const llvm::Value* address);

  llvm::DenseSet<const llvm::Value*> values_;
};

}  // namespace hotforge::cpu::detail

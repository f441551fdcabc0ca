#pragma once

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SmallBitVector.h>
#include <llvm/IR/InstrTypes.h>

// These analyses estimate where a specialization's constants flow within one function. They decide only which callees
// are worth a copy, so a wrong answer costs time and never changes a result. Only the compiling thread uses them.
namespace hotforge::cpu::detail {

/// Marks the *literals*: the constants that a function already passes or stores in the host's bitcode. The host's
/// compiler saw the literals too, so a literal is no reason to compile a callee again.
void MarkLiterals(llvm::Function& function);

/// Says whether an argument has become a constant since `MarkLiterals`.
bool IsNewConstant(const llvm::CallBase& call, unsigned position);

/// Returns the calls on a function's non-exceptional paths to a return. The other calls throw, abort or clean up.
llvm::SmallVector<llvm::CallBase*> UsualCalls(llvm::Function& function);

/// A taint analysis whose sources are a specialization's constants. A *tainted* value is not a constant yet, but points
/// to a constant or may become a constant once calls are inlined. An example is the address of a local struct whose
/// size member has been set.
class Taint {
 public:
  /// Taints only the addresses of flat constant arguments.
  Taint() = default;
  /// `parameters` says which of the function's parameters are tainted.
  Taint(const llvm::Function& function, const llvm::SmallBitVector& parameters);

  /// Says which of a call's arguments are tainted.
  [[nodiscard]] llvm::SmallBitVector TaintedArguments(const llvm::CallBase& call) const;

 private:
  [[nodiscard]] bool IsTainted(const llvm::Value* value) const;
  void Visit(const llvm::Instruction& instruction);
  void VisitCall(const llvm::CallBase& call);
  void AddLocalAt(const llvm::Value* address);

  llvm::DenseSet<const llvm::Value*> values_;
};

}  // namespace hotforge::cpu::detail

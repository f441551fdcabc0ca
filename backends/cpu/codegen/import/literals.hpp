#pragma once

#include <llvm/IR/Instructions.h>

// These functions tell a specialization's constants from those that the host has. They decide only which callees
// are worth a copy, so a wrong answer costs time and never changes a result. Only the compiling thread uses them.
namespace hotforge::cpu::detail {

/// Marks the *literals*: the constants that a function already passes or stores in the host's bitcode. The host's
/// compiler saw the literals too, so a literal is no reason to compile a callee again.
void MarkLiterals(llvm::Function& function);

/// Says whether an argument has become a constant since `MarkLiterals`.
bool IsNewConstant(const llvm::CallBase& call, unsigned position);

/// Says the same of the value that is stored.
bool StoresNewConstant(const llvm::StoreInst& store);

}  // namespace hotforge::cpu::detail

#pragma once

#include <llvm/IR/Function.h>

#include <string>

#include "references.hpp"

// The code generator turns some instructions into calls of the C library, such as `llvm.exp` into `exp`. The linker may
// bind that name privately, to a hidden, static or wrapped function. So the records list it like any other callee.
namespace hotforge::plugin {

/// Says whether a call of this math function stays a call on most processors. Only `ldexp` is an instruction on some.
bool HasNoInstruction(llvm::StringRef name);

/// Returns the function that the host is sure to call for an instruction, or an empty name. To mention one that it may
/// not call, such as `sqrt`, could make its link fail.
std::string LibraryFunctionFor(const llvm::Instruction& instruction);

/// Declares those functions for a body, and adds them to its references.
void AddLibraryFunctions(llvm::Function& function, References& references);

/// Says whether the function itself sets or tests the floating-point environment, as `fesetround` does.
bool UsesFloatingPointEnvironment(const llvm::Function& function);

}  // namespace hotforge::plugin

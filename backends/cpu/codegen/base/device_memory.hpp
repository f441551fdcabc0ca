#pragma once

#include <llvm/IR/GlobalVariable.h>

// The plugin and the compiler agree on these things about a GPU's memory.
namespace hotforge::cpu::detail {

// These are address spaces.
inline constexpr unsigned kGlobalMemory = 1;
inline constexpr unsigned kSharedMemory = 3;
inline constexpr unsigned kConstantMemory = 4;

/// Says whether a variable of device code can change, so that a compiled kernel must use the program's own.
inline bool BelongsToProgram(const llvm::GlobalVariable& variable) {
  return variable.getAddressSpace() != kSharedMemory && !variable.getName().starts_with("llvm.") &&
         (!variable.isConstant() || variable.isExternallyInitialized() || variable.isDeclaration());
}

}  // namespace hotforge::cpu::detail

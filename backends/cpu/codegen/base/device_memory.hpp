#pragma once

#include <llvm/IR/GlobalVariable.h>
#include <llvm/Support/CommandLine.h>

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

/// By default, LLVM copies a struct of more than 64 bytes on a GPU one byte at a time. This holds for the whole
/// process.
inline void CopyStructsByWords() {
  llvm::cl::Option* const option = llvm::cl::getRegisteredOptions().lookup("mem-intrinsic-expand-size");
  if (option != nullptr && option->getNumOccurrences() == 0) option->addOccurrence(0, option->ArgStr, "1024");
}

}  // namespace hotforge::cpu::detail

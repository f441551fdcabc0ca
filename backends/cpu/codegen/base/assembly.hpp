#pragma once

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstrTypes.h>

namespace hotforge::cpu::detail {

/// Says whether an instruction is inline assembly with some text. Empty assembly only holds the optimizer back.
inline bool IsAssembly(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  return call != nullptr && call->isInlineAsm() &&
         !llvm::StringRef(llvm::cast<llvm::InlineAsm>(call->getCalledOperand())->getAsmString()).empty();
}

}  // namespace hotforge::cpu::detail

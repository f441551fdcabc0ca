#pragma once

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstrTypes.h>

#include "exchange/math_names.hpp"

namespace hotforge::cpu::detail {

/// Whether the call's last bit depends on who computes it: libm at run time, or a compiler that folds or rewrites it.
inline bool IsInexactMath(const llvm::CallBase& call) {
  const llvm::Function* callee = call.getCalledFunction();
  if (callee == nullptr || !callee->isDeclaration()) return false;
  llvm::StringRef name = callee->getName();
  if (name.consume_front("llvm.")) name = name.split('.').first;
  return IsInexactMathName(name);
}

/// Whether an instruction leaves memory alone, apart from the `errno` that a math function may set.
inline bool TouchesNoArray(const llvm::Instruction& instruction) {
  if (!instruction.mayReadOrWriteMemory() || llvm::isAssumeLikeIntrinsic(&instruction)) return true;
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
  return callee != nullptr && (IsInexactMath(*call) || callee->getName() == "sqrt" || callee->getName() == "sqrtf");
}

}  // namespace hotforge::cpu::detail

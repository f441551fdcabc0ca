#pragma once

#include <llvm/ADT/STLExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstrTypes.h>

#include <array>

namespace hotforge::cpu::detail {

/// Whether the call's last bit depends on who computes it: libm at run time, or a compiler that folds or rewrites it.
inline bool IsInexactMath(const llvm::CallBase& call) {
  static constexpr std::array<llvm::StringRef, 28> kNames{
      "sin",   "cos",   "tan",   "asin", "acos", "atan",  "atan2",  "sinh",  "cosh", "tanh",
      "asinh", "acosh", "atanh", "exp",  "exp2", "exp10", "expm1",  "log",   "log2", "log10",
      "log1p", "pow",   "cbrt",  "erf",  "erfc", "hypot", "lgamma", "tgamma"};
  const llvm::Function* callee = call.getCalledFunction();
  if (callee == nullptr || !callee->isDeclaration()) return false;
  llvm::StringRef name = callee->getName();
  if (name.consume_front("llvm.")) name = name.split('.').first;
  return llvm::is_contained(kNames, name) ||
         ((name.consume_back("f") || name.consume_back("l")) && llvm::is_contained(kNames, name));
}

/// Whether an instruction leaves memory alone, apart from the `errno` that a math function may set.
inline bool TouchesNoArray(const llvm::Instruction& instruction) {
  if (!instruction.mayReadOrWriteMemory() || llvm::isAssumeLikeIntrinsic(&instruction)) return true;
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
  return callee != nullptr && (IsInexactMath(*call) || callee->getName() == "sqrt" || callee->getName() == "sqrtf");
}

}  // namespace hotforge::cpu::detail

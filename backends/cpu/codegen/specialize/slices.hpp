#pragma once

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Function.h>

namespace hotforge::cpu::detail::specializer {

using Values = llvm::SetVector<llvm::Value*>;

inline bool IsVariable(const llvm::Value* value) { return llvm::isa<llvm::Instruction, llvm::Argument>(value); }

/// Extends `values` to their *backward slice*: the integers and pointers from which they are computed. The slice stops
/// at loads and calls. Floating-point operands are left out, since they lead to no address.
void ExtendToBackwardSlice(Values& values, bool through_comparisons);

/// Returns the values that the function loads through, calls, or passes to a call as pointers.
Values AddressesIn(llvm::Function& function);

}  // namespace hotforge::cpu::detail::specializer

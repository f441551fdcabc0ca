#pragma once

#include <llvm/ADT/SmallVector.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/GlobalObject.h>

namespace hotforge::cpu::detail {

/// Says whether anything outside the module could come to hold the address of a definition, or to tell it from another
/// address. It errs only towards yes: any use that is not known to be harmless counts.
///
/// LLVM's own capture tracking does not take globals, since it cannot follow their uses in constants.
bool MayBeCaptured(const llvm::GlobalObject& object);

/// Returns the labels in a function whose addresses are taken. A variable has none.
llvm::SmallVector<const llvm::BlockAddress*> LabelsIn(const llvm::GlobalObject& object);

/// Says whether a label in a function may be captured. One that is only kept in tables and local variables, and jumped
/// to, is not.
bool LabelMayBeCaptured(const llvm::GlobalObject& object);

}  // namespace hotforge::cpu::detail

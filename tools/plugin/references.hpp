#pragma once

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/GlobalValue.h>

namespace hotforge::plugin {

using References = llvm::SmallSetVector<llvm::Constant*, 8>;

/// Lists the global values and the labels that a body, an initializer or an alias mentions, in the order of their first
/// use. A function's list has all of its own labels. The data in front of a function does not count.
References ReferencesOf(llvm::GlobalValue& value);

/// Returns the label that a function's other labels are measured from, or null if it has none.
llvm::BlockAddress* FirstLabelOf(const llvm::Function& function);

}  // namespace hotforge::plugin

#pragma once

#include <llvm/IR/Function.h>

namespace hotforge::cpu::detail::specializer {

/// Says whether LLVM's own inliner would be allowed to put `callee` into `caller`.
bool MayInline(llvm::Function& callee, const llvm::Function& caller);

/// Inlines the versions that have one caller, as far as frames and functions stay small. `versions` must have each
/// after its first caller. LLVM's inliner works bottom-up, and would simplify the code of a deep tree again at each
/// level. This works top-down, in time linear in the code.
///
/// Each call allocates its whole frame, however few nodes the call reaches. So a function that is part of a recursion
/// takes in no callee with much on the stack, now or when LLVM inlines.
void InlineFromTheRoot(llvm::ArrayRef<llvm::Function*> versions);

}  // namespace hotforge::cpu::detail::specializer

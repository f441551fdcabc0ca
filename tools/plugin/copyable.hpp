#pragma once

#include <llvm/IR/Function.h>
#include <llvm/IR/GlobalVariable.h>

// These functions say which of a module's definitions compiled code may have a copy of. It uses the host's for the
// rest.
namespace hotforge::plugin {

/// Says whether Clang is building the module for link-time optimization, of either kind.
bool IsForLto(const llvm::Module& module);

/// Says whether a copy of the function, loaded elsewhere, would do what the function does.
bool CanBeCopied(const llvm::Function& function);

/// Says whether loads from the variable may be folded, if it is the one that its name comes to stand for.
bool IsFoldable(const llvm::GlobalVariable& variable);

}  // namespace hotforge::plugin

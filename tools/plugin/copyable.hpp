#pragma once

#include <llvm/IR/Function.h>
#include <llvm/IR/GlobalVariable.h>

#include "exchange/object_records.hpp"

// These functions say which of a module's definitions compiled code may have a copy of. It uses the host's for the
// rest.
namespace hotforge::plugin {

/// Says whether Clang is building the module for link-time optimization, of either kind.
bool IsForLto(const llvm::Module& module);

/// Says why a copy of the function, loaded elsewhere, would not do what the function does.
cpu::detail::Obstacle ObstacleToCopying(const llvm::Function& function);

/// Says whether loads from the variable may be folded, if it is the one that its name comes to stand for.
bool IsFoldable(const llvm::GlobalVariable& variable);

}  // namespace hotforge::plugin

#pragma once

#include <llvm/IR/Module.h>

#include "workspace.hpp"

namespace hotforge::cpu::detail {

/// Quickly folds what follows from a function's constants, and removes the branches that they rule out.
void FoldConstants(const Workspace& workspace, llvm::Function& function);

/// Erases the private functions and variables that nothing visible leads to.
void RemoveUnreachable(llvm::Module& module);

/// Turns a definition into a declaration, which the loader binds.
void MakeImport(llvm::GlobalObject& object);

void ForbidInlining(llvm::Function& function);

}  // namespace hotforge::cpu::detail

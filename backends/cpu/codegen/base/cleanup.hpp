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

/// Replaces `condition ? chosen : otherwise` by a branch and a phi. The condition is frozen, since a branch on poison
/// is undefined behavior and a select on poison is not.
void BranchInstead(llvm::Instruction& choice, llvm::Value* chosen, llvm::Value* otherwise);

void ForbidInlining(llvm::Function& function);

}  // namespace hotforge::cpu::detail

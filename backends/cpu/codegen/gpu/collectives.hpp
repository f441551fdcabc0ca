#pragma once

#include <llvm/IR/Module.h>

#include "base/workspace.hpp"

// A *collective* is an instruction that threads run together: a barrier, a shuffle or a vote. In an interpreter,
// threads that are at different places in the guest's code still meet at the one instruction that implements it. The
// specializer copies that instruction for each place, so they would wait at different copies.
namespace hotforge::cpu::detail::gpu {

/// Gives each collective a number, which its copies will have too.
void NumberCollectives(llvm::Module& module);

/// Says whether threads that part at some branch could next come to different copies of one collective.
bool MayMissEachOther(const Workspace& workspace);

/// The numbers would keep LLVM from merging equal calls.
void RemoveNumbers(llvm::Module& module);

}  // namespace hotforge::cpu::detail::gpu

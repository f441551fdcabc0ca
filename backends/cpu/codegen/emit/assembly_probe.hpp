#pragma once

#include <llvm/IR/Function.h>

#include "base/workspace.hpp"

namespace hotforge::cpu::detail {

/// Says whether a function's inline assembly can be emitted and linked away from its own file. It cannot if it uses a
/// macro or a symbol of that file, for example. It must also bear being repeated, as the specializer repeats code.
///
/// Only the assembler knows, so this builds a *probe*: a function that has just those statements, twice.
bool AssemblyStandsAlone(Workspace& workspace, const llvm::Function& function);

}  // namespace hotforge::cpu::detail

#pragma once

#include <llvm/IR/Module.h>

#include "base/workspace.hpp"

namespace hotforge::cpu::detail::specializer {

/// Cuts each very long function into parts that are functions of their own. Several of LLVM's passes take time that is
/// quadratic in a function's length, and a long loop over nodes unrolls into one long function.
///
/// The parts follow the *spine*: the path down the dominator tree that always takes the child with the most code. A
/// part is the code from one block of the spine to a later one, if it can only be entered at its start. So it is naive
/// about a large bytecode program with jumps all over, which stays whole.
void SplitLongFunctions(const Workspace& workspace);

}  // namespace hotforge::cpu::detail::specializer

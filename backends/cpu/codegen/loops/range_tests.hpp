#pragma once

#include <llvm/IR/Module.h>

namespace hotforge::cpu::detail::loops {

/// Keeps `low <= x && x <= high` one branch, which is easier to predict than the two that it would become.
void KeepRangeTestsWhole(llvm::Module& module);

}  // namespace hotforge::cpu::detail::loops

#pragma once

#include <llvm/IR/Function.h>

#include <hotforge/cpu/options.hpp>

#include "base/target.hpp"

namespace hotforge::cpu::detail {

/// Moves a function of the host from the processor and the flags of its own file to the compile's. It keeps all that
/// bears on the function's results, and on how the function calls the host.
void Retarget(llvm::Function& function, const Target& target, const Options& options);

}  // namespace hotforge::cpu::detail

#pragma once

#include <llvm/IR/Function.h>

#include "base/host_code.hpp"

namespace hotforge::cpu::detail::regions {

/// Inlines the helpers that an interpreter's body calls, from any file, so that their branches are counted for each
/// site too. Nothing is known yet of which are hot, so it goes by size alone. Only the compiling thread uses it.
///
/// It returns the function that takes the place of `given`. That has a third parameter, for `LoopCall::scratch`.
llvm::Function& InlineCallees(llvm::Function& given, HostCode& host);

}  // namespace hotforge::cpu::detail::regions

#pragma once

#include <llvm/IR/Function.h>

#include "base/host_code.hpp"

namespace hotforge::cpu::detail::regions {

/// Inlines the helpers that an interpreter's body calls, from any file, so that their branches are counted for each
/// site too. Nothing is known yet of which are hot, so it goes by size alone. Only the compiling thread uses it.
void InlineCallees(llvm::Function& body, HostCode& host);

}  // namespace hotforge::cpu::detail::regions

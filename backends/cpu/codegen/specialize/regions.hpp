#pragma once

#include <llvm/IR/Module.h>

#include "base/host_code.hpp"

namespace hotforge::cpu::detail {

/// Folds constants into the module's OpenMP regions, and returns whether it changed anything.
///
/// A region is a function of its own, which the OpenMP runtime calls with the addresses of the variables that it
/// shares. Each region gets a copy. If a shared local is written only once, with a constant, every load of it then
/// becomes that constant. That goes for a local which the region reaches through another too, as through a lambda's
/// captures.
bool FoldIntoRegions(llvm::Module& module, HostCode& host);

}  // namespace hotforge::cpu::detail

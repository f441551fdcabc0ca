#pragma once

#include <llvm/IR/Module.h>

#include "base/host_code.hpp"

namespace hotforge::cpu::detail {

/// Folds constants into the module's OpenMP regions, and returns whether the module changed.
///
/// A region is an outlined function, which the OpenMP runtime calls with the addresses of the shared variables. Each
/// *fork*, the call that starts a region, gets a private copy of the region. If the only store to a shared local writes
/// a constant, every load of the local then becomes that constant. The same holds for a local that the region reaches
/// through another local, as through a lambda's captures.
bool FoldIntoRegions(llvm::Module& module, HostCode& host);

}  // namespace hotforge::cpu::detail

#pragma once

#include <llvm/IR/Module.h>

namespace hotforge::plugin {

/// Has libdevice's functions take correctly rounded square roots, as they do under nvcc, unless the build allows
/// approximate functions. LLVM chooses the approximate ones before any plugin runs. Call it before they are inlined.
void UseExactSquareRoots(llvm::Module& module);

}  // namespace hotforge::plugin

#pragma once

#include <llvm/IR/Module.h>

namespace hotforge::plugin {

/// Decides once which multiplications of device code are fused with an addition, and forbids any other. Left to the
/// code generator, a specialized kernel would fuse other pairs than the kernel as built, and round differently.
void FixFusions(llvm::Module& module);

}  // namespace hotforge::plugin

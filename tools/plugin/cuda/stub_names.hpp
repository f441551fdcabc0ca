#pragma once

#include <llvm/IR/Module.h>

namespace hotforge::plugin {

/// Host code knows a kernel as a *stub*, a function that launches it. nvcc gives that the kernel's own name, and Clang
/// adds a prefix. This defines each stub under both names, and refers to other files' by nvcc's, so that either
/// compiler's objects can launch the other's kernels.
void NameStubsAsNvccDoes(llvm::Module& module);

}  // namespace hotforge::plugin

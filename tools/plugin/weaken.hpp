#pragma once

#include <llvm/IR/Module.h>

namespace hotforge::plugin {

/// Makes each declaration weak that only the records still lead to. The host's own code may have lost a call since the
/// snapshot, as under `__builtin_constant_p`, and the link must not fail for it, nor take more from an archive.
void WeakenLostReferences(llvm::Module& module);

}  // namespace hotforge::plugin

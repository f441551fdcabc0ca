#pragma once

#include <llvm/IR/GlobalObject.h>

namespace hotforge::cpu::detail {

/// Says whether anything outside the module could come to hold the address of a definition, or to tell it from another
/// address. It errs only towards yes: any use that is not known to be harmless counts.
///
/// LLVM's own capture tracking does not take globals, since it cannot follow their uses in constants.
bool MayBeCaptured(const llvm::GlobalObject& object);

}  // namespace hotforge::cpu::detail

#pragma once

#include <llvm/IR/Function.h>

namespace hotforge::cpu::detail::loops {

/// Takes an adapter whose result has an address. If that result owns new memory, as a vector does, it is built in a
/// local variable and moved out at the end. LLVM then knows that no input lies in that memory, so a loop over rows need
/// not load an operand again after each store. It returns whether it changed the adapter.
bool BuildResultInLocal(llvm::Function& adapter);

}  // namespace hotforge::cpu::detail::loops

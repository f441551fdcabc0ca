#pragma once

#include <llvm/IR/Module.h>

namespace hotforge::cpu::detail::loops {

/// Gives a stack slot to each floating-point value that a loop carries across a call of libm. On x86-64 a call keeps no
/// such register, and the code generator may store and load the value twice in each step. Call it last.
void KeepSumsOnStack(llvm::Module& module);

}  // namespace hotforge::cpu::detail::loops

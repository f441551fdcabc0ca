#pragma once

#include <llvm/IR/Function.h>

namespace hotforge::cpu::detail {

/// On Arm, Clang passes a struct of two words, such as a string view, as one array. Constants are followed through
/// single words only, so this makes two parameters of it, in the function and in each call that the function makes.
/// It does so only where both forms use the same two registers, so either can call the other.
///
/// It returns the function, which may be a new one that has taken the old one's place.
llvm::Function& SplitRegisterPairs(llvm::Function& function);

}  // namespace hotforge::cpu::detail

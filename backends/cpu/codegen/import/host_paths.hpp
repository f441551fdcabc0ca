#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/IR/Function.h>

namespace hotforge::cpu::detail {

/// Keeps a copy of a host function from using constants in ways that the host's own build never tried.
///
///     if (__builtin_constant_p(n) && n > 9) NeverDefined();
///     __asm__("add %1, %0" : "+r"(x) : "g"(n));
///
/// Each `__builtin_constant_p` in the function becomes false if some code that needs a true one has assembly, calls a
/// function with the `error` attribute, or uses a symbol for which `may_be_missing` holds. And an operand of assembly
/// that is not a constant yet never becomes an immediate, which the instruction might not take.
void KeepToHostsPaths(llvm::Function& function, llvm::function_ref<bool(const llvm::GlobalObject&)> may_be_missing);

}  // namespace hotforge::cpu::detail

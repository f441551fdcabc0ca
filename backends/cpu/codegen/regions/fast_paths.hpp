#pragma once

#include <llvm/IR/Function.h>

namespace hotforge::cpu::detail::regions {

/// Returns a new function with only the *fast paths* of `copy`, which are its short ways to a return without a call. On
/// any other path it calls `whole`, which has the same code and starts again. It returns null if there is no fast path.
/// Only the compiling thread uses it.
///
///     double ToNumber(Value* v) {                      double fast(Value* v) {
///       if (v->tag == kNumber) return v->number;         if (v->tag == kNumber) return v->number;
///       ... 500 more instructions ...                    return ToNumber(v);
///     }                                                }
///
/// So a path that has had an effect is kept only if all of its continuations are.
llvm::Function* FastPathsOf(llvm::Function& copy, llvm::Function& whole);

}  // namespace hotforge::cpu::detail::regions

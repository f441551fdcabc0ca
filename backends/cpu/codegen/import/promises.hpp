#pragma once

#include <llvm/IR/Function.h>

// A *promise* is something in the IR that makes behaviour undefined if it is false, such as `nsw` or `nonnull`. In the
// host, a function that breaks one still hands an ordinary value to another unit, which may test it:
//
//     int Add(int a, int b) { return a + b; }      // in one file
//     if (Add(x, 100) < x) return kOverflow;       // in another
//
// Once `Add` is inlined, its `nsw` would remove the test. These functions withdraw the promises that could reach
// across an edge. Those that loop counters and array indices make stay, since the vectorizer needs them. So does
// `llvm.assume`, which the author wrote on purpose. Only the compiling thread uses them.
namespace hotforge::cpu::detail {

/// Takes a definition or a declaration.
void WithdrawPromises(llvm::Function& function);

/// Leaves a declaration only the attributes that another unit's declaration of the function has too.
void KeepCommonPromises(llvm::Function& declared, const llvm::Function& other);

}  // namespace hotforge::cpu::detail

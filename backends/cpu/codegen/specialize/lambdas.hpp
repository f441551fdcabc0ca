#pragma once

#include <llvm/IR/Module.h>

#include "base/host_code.hpp"

namespace hotforge::cpu::detail {

/// Folds constants into lambdas that the module hands to other code, and returns whether the module changed.
///
///     pool.ParallelFor(rows, [&](int y) { for (int k = 0; k < n; ++k) ... });
///
/// A `std::function` or a `std::thread` hides such a lambda behind the address of an *invoker*, a function that calls
/// the lambda. This pass substitutes the address of a copy of the invoker, which speculates that the captured `n` is
/// the constant that the module stored. Nothing proves the guess, so the copy guards each such load, and on a mismatch
/// restarts in the host's function. Only loads that precede every side effect of the function can be guarded so.
///
/// Only the private invokers of known wrappers are replaced, since programs do compare the addresses of other
/// functions. The copy's address may escape, so the compiled code is never unloaded.
bool FoldIntoLambdas(llvm::Module& module, HostCode& host);

}  // namespace hotforge::cpu::detail

#pragma once

#include <hotforge/cpu/options.hpp>

#include "base/host_code.hpp"
#include "base/workspace.hpp"

namespace hotforge::cpu::detail {

/// Folds constants into lambdas that the module hands to other code, and returns whether the module changed.
///
///     pool.ParallelFor(rows, [&](int y) { for (int k = 0; k < n; ++k) ... });
///
/// A `std::function` or a `std::thread` hides such a lambda behind the address of an *invoker*, a function that calls
/// the lambda. This pass substitutes the address of a specialized invoker, which takes the captured `n` to be the
/// constant that the module stored. Nothing proves that guess, so the closure is specialized as a `Stable` argument is:
/// each number has a guard, and an exit goes on in unspecialized code.
///
/// Only the private invokers of known wrappers are replaced, since programs do compare the addresses of other
/// functions. The new address may escape, so that code is never unloaded.
bool FoldIntoLambdas(const Workspace& workspace, const Options& options, HostCode& host);

}  // namespace hotforge::cpu::detail

#pragma once

#include <llvm/IR/Module.h>

#include "base/host_code.hpp"

namespace hotforge::cpu::detail {

/// Folds constants into lambdas that the module hands to other code, and returns whether it changed anything.
///
///     pool.ParallelFor(rows, [&](int y) { for (int k = 0; k < n; ++k) ... });
///
/// A `std::function` or a `std::thread` hides such a lambda behind the address of a function that calls it. In place of
/// that address, the module stores that of a copy, which expects the captured `n` to be what the module has put there.
/// Nothing proves that, so the copy checks each such value as it loads it, and starts again in the host's function if
/// one differs. Only the loads that come before the function has had any effect can be checked so.
///
/// Only the private functions of known wrappers are replaced, since programs do compare the addresses of others. The
/// copy's address may be kept, so it is never unloaded.
bool FoldIntoLambdas(llvm::Module& module, HostCode& host);

}  // namespace hotforge::cpu::detail

#pragma once

#include <absl/functional/function_ref.h>

#include <functional>

// Each calls `body` once for each index below `count`, and returns when all of those calls have.
namespace parallel_loops {

/// Its two threads take indices from a shared counter.
void OnThreads(int count, const std::function<void(int)>& body);

/// One other thread runs all but the first.
void ByReference(int count, absl::FunctionRef<void(int)> body);

}  // namespace parallel_loops

#pragma once

namespace test {

/// Counts this thread's heap allocations, whether by `new`, `malloc`, `calloc`, `realloc` or an aligned form.
int& Allocations();

}  // namespace test

#pragma once

#include <absl/functional/function_ref.h>

#include <hotforge/detail/host/cancellation.hpp>
#include <hotforge/detail/host/floating_point.hpp>
#include <hotforge/detail/host/large_stack.hpp>

namespace hotforge::detail {

/// Runs part of a compiler such as LLVM on the calling thread, but apart from that thread's circumstances: on a large
/// stack, in the default floating-point environment, and without being cancelled. `work` must not run user code.
inline void RunCompiler(absl::FunctionRef<void()> work) {
  const DeferCancellation defer;
  const DefaultFloatingPoint floating_point;
  LargeStack().Run(work);
}

}  // namespace hotforge::detail

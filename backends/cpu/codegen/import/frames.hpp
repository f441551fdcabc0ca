#pragma once

#include <llvm/IR/Function.h>

namespace hotforge::cpu::detail {

/// Keeps what a function of the host can observe of its frame and its callers, however much more is inlined now:
///
/// - `__builtin_object_size` answers from the function's own body.
/// - A function that hands out its return address or its frame's address is not inlined.
/// - The locals of a function that calls `setjmp` stay in memory, so `longjmp` does not undo a callee's stores.
void KeepFrameAsInHost(llvm::Function& function);

}  // namespace hotforge::cpu::detail

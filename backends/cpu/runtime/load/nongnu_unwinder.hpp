#pragma once

// These functions deal with the libunwind of nongnu.org, `libunwind.so.8`, which glog and tcmalloc use. Where it is
// linked ahead of libgcc, it also throws the process's exceptions.
namespace hotforge::cpu::detail {

/// Looks for that library. It calls `dlsym` the first time, so call it before any build does.
void FindNongnuUnwinder();

/// Says whether it is the unwinder that throws. An UnwindRegistration does not reach it.
bool NongnuUnwinderThrows();

/// It remembers by address how to unwind a frame, so call this before other code can be loaded in a function's place.
/// Hold the mutex of loader.cpp's LoaderState.
void FlushNongnuUnwinder();

}  // namespace hotforge::cpu::detail

#pragma once

#include <cstdint>

// The backend's library defines a symbol with this prefix and its own release, and a file that a driver builds refers
// to the one for the driver's. So the linker's error says what is wrong.
#define HOTFORGE_RELEASE_SYMBOL_PREFIX "hotforge_cpu_library_of_the_same_release_as_the_driver_"

// Files that the drivers build and the backend must agree on these layouts. All of them are constant, so any thread may
// read them.
namespace hotforge::cpu::detail {

/// Gives the addresses of a kernel in a file that a driver built. The backend finds the bitcode from them.
struct HostKernel {
  const void* adapter;
  const void* function;  // It is null for a lambda, and for a virtual function.
};

// clang-tidy and clangd read a driver's files without its macro, and so see no definition for a `static` kernel.
#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wundefined-internal"
#endif
/// Each file that a driver builds, and that names the kernel, defines `Locate`. If none is linked, the linker prints
/// this struct's name, which says what is missing.
template <auto Kernel>
struct KernelThatNeedsHotforgeDriver {
  static HostKernel Locate();
};
#ifdef __clang__
#pragma clang diagnostic pop
#endif

/// Holds what is known of one argument at compile time. A kernel's adapter reads a table of these. The backend
/// makes that table a constant when it specializes the kernel, so that LLVM folds the reads.
struct Slot {
  const void* data;    // Points to a number or to extents; null means to use the caller's.
  std::int64_t count;  // The number of elements; negative if it is not known.
};

}  // namespace hotforge::cpu::detail

#pragma once

#include <cstddef>
#include <cstdint>

// The backend's library defines a symbol with this prefix and its own release, and a file that a driver builds refers
// to the one for the driver's. So the linker's error says what is wrong.
#define HOTFORGE_RELEASE_SYMBOL_PREFIX "hotforge_cpu_library_of_the_same_release_as_the_driver_"

// The drivers, hotforge-embed, the code that it writes and the backend must all agree on these layouts. All of them are
// constant, so any thread may read them.
namespace hotforge::cpu::detail {

/// Gives the host's address for a symbol that a kernel's bitcode refers to.
struct HostSymbol {
  const char* name;
  const void* address;  // Null if the host has no such symbol.
};

/// Holds one kernel's bitcode and the host symbols that it needs, as hotforge-embed wrote them.
struct EmbeddedKernel {
  const char* bitcode;
  std::size_t bitcode_size;
  const char* digest;  // Of the bitcode.
  const HostSymbol* symbols;
  std::size_t symbol_count;
};

/// Gives the addresses of a kernel in a file that a driver built. The backend finds the bitcode from them.
struct HostKernel {
  const void* entry;
  const void* function;  // It is null for a lambda, and for a virtual function.
};

/// Says where a kernel's bitcode is. If both members are set, `embedded` is used.
struct KernelImage {
  const EmbeddedKernel* embedded;
  HostKernel (*locate)();
};

/// Declares a kernel's image. The output of hotforge-embed defines it, and so does each file that a driver builds and
/// that names the kernel. If neither is linked, the linker prints this struct's name, which says what is missing.
template <auto Kernel>
struct KernelThatNeedsHotforgeEmbedOrDriver {
  static const KernelImage kImage;
};

/// Holds what is known of one argument at compile time. A kernel's entry function reads a table of these. The backend
/// makes that table a constant when it specializes the kernel, so that LLVM folds the reads.
struct Slot {
  const void* data;    // Points to elements, extents or an object; null means to use the caller's.
  std::int64_t count;  // The number of elements; negative if it is not known.
};

}  // namespace hotforge::cpu::detail

#pragma once

#include <cstddef>
#include <cstdint>

// hotforge-embed, the code that it writes and the backend must all agree on these layouts.
namespace hotforge::cpu::detail {

/// Gives the host's address for a symbol that a kernel's bitcode refers to. It is constant, so any thread may read it.
struct HostSymbol {
  const char* name;
  const void* address;  // Null if the host has no such symbol.
};

/// Holds one kernel's bitcode and the host symbols that it needs. hotforge-embed writes it as constant data, so any
/// thread may read it.
struct KernelImage {
  const char* bitcode;
  std::size_t bitcode_size;
  const char* digest;  // Of the bitcode.
  const HostSymbol* symbols;
  std::size_t symbol_count;
};

/// Declares a kernel's image, which only the output of hotforge-embed defines. If that output is not linked, the linker
/// prints this struct's name, which says what is missing.
template <auto Kernel>
struct KernelThatNeedsHotforgeEmbed {
  static const KernelImage kImage;
};

/// Holds what is known of one argument at compile time. A kernel's entry function reads a table of these. The backend
/// defines that table as a constant when it specializes the kernel, so that LLVM folds the reads.
struct Slot {
  const void* data;    // Points to elements, extents or an object; null means to use the caller's.
  std::int64_t count;  // The number of elements; negative if it is not known.
};

}  // namespace hotforge::cpu::detail

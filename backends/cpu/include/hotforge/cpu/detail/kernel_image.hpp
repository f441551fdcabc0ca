#pragma once

#include <cstddef>
#include <cstdint>

// What hotforge-embed, the code that it writes, and the backend agree on.
namespace hotforge::cpu::detail {

struct HostSymbol {
  const char* name;
  const void* address;  // Null if the host has no such symbol.
};

struct KernelImage {
  const char* bitcode;
  std::size_t bitcode_size;
  const char* digest;  // Of the bitcode.
  const HostSymbol* symbols;
  std::size_t symbol_count;
};

/// Only the output of hotforge-embed defines `kImage`. The name is what a linker prints if that was left out.
template <auto Kernel>
struct KernelThatNeedsHotforgeEmbed {
  static const KernelImage kImage;
};

/// What is known of one argument. A kernel's entry reads these from a table that is defined, as a constant, only
/// when it is specialized.
struct Slot {
  const void* data;    // Elements, extents or an object; null to use the caller's.
  std::int64_t count;  // Of elements; negative if nothing is known.
};

}  // namespace hotforge::cpu::detail

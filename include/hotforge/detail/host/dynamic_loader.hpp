#pragma once

#include <dlfcn.h>
#include <unwind.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>

// These functions say where the calling code stands with the dynamic loader. Only the last takes the loader's lock.
//
// They declare the little that they need of <elf.h> and <sys/auxv.h>, whose thousands of macros would break users'
// files that include LLVM's own ELF headers.
namespace hotforge::detail {

/// The start of an executable or a shared object.
struct ElfHeader {
  std::array<char, 24> identity;
  std::uintptr_t entry;
  std::uintptr_t segments_offset;
  std::uintptr_t sections_offset;
  std::uint32_t flags;
  std::uint16_t header_bytes;
  std::uint16_t segment_bytes;
  std::uint16_t segment_count;
};

/// The description of one part of such a file in memory.
struct ElfSegment {
  std::array<std::uintptr_t, 2> kind_and_offset;
  std::uintptr_t address;
  std::array<std::uintptr_t, 2> physical_address_and_file_bytes;
  std::uintptr_t memory_bytes;
};

/// The linker defines this in each executable and shared object.
[[gnu::visibility("hidden")]] extern const ElfHeader kOwnElfHeader __asm__("__ehdr_start");

unsigned long AuxiliaryValue(unsigned long kind) noexcept __asm__("getauxval");
inline constexpr unsigned long kAddressOfExecutablesSegments = 3;
inline constexpr unsigned long kAddressOfLoader = 7;

/// Says whether the calling code is part of the executable, which cannot be unloaded, and not of a shared object.
[[gnu::visibility("hidden")]] inline bool IsInExecutable() {
  const std::uintptr_t segments = reinterpret_cast<std::uintptr_t>(&kOwnElfHeader) + kOwnElfHeader.segments_offset;
  return segments == AuxiliaryValue(kAddressOfExecutablesSegments);
}

/// Says whether any function on the calling thread's stack starts at an address from `low` up to `high`. Do not call it
/// on a fiber, whose outermost frame may have no valid return address.
inline bool HasCallerIn(std::uintptr_t low, std::uintptr_t high) {
  struct Search {
    std::uintptr_t low;
    std::uintptr_t high;
    bool found;
  } search{low, high, false};
  const auto visit = [](_Unwind_Context* frame, void* state) {
    Search& wanted = *static_cast<Search*>(state);
    const std::uintptr_t start = _Unwind_GetRegionStart(frame);
    wanted.found = wanted.low <= start && start < wanted.high;
    return wanted.found ? _URC_END_OF_STACK : _URC_NO_REASON;
  };
  _Unwind_Backtrace(visit, &search);
  return search.found;
}

/// Says whether this thread is running a library's initializer or finalizer. It then holds the loader's lock, so any
/// other thread that calls `dlsym` or `dlopen` is stuck until it returns.
inline bool IsInsideDynamicLoader() {
  const std::uintptr_t base = AuxiliaryValue(kAddressOfLoader);
  if (base == 0) return false;
  const auto* file = reinterpret_cast<const char*>(base);  // NOLINT(performance-no-int-to-ptr)
  const auto& header = *reinterpret_cast<const ElfHeader*>(file);
  std::uintptr_t size = 0;
  for (std::uintptr_t i = 0; i < header.segment_count; ++i) {
    const auto& segment =
        *reinterpret_cast<const ElfSegment*>(file + header.segments_offset + i * header.segment_bytes);
    size = std::max(size, segment.address + segment.memory_bytes);
  }
  return HasCallerIn(base, base + size);
}

inline bool IsInsideExit() {
  const auto exit = reinterpret_cast<std::uintptr_t>(&std::exit);
  return HasCallerIn(exit, exit + 1);
}

/// Keeps the calling code's shared object in memory for good, even if it is closed.
[[gnu::visibility("hidden")]] inline void NeverUnloadThisBinary() {
  Dl_info own{};
  if (!IsInExecutable() && dladdr(&kOwnElfHeader, &own) != 0)
    dlopen(own.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

}  // namespace hotforge::detail

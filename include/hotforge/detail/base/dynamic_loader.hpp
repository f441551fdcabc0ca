#pragma once

#include <link.h>
#include <sys/auxv.h>
#include <unwind.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <span>

// The linker puts this at the start of each executable and shared object.
extern "C" [[gnu::visibility("hidden")]] const ElfW(Ehdr) __ehdr_start;  // NOLINT(bugprone-reserved-identifier)

// These functions say where the calling code stands with the dynamic loader. None of them takes the loader's lock.
namespace hotforge::detail {

/// Says whether the calling code is part of the executable, which cannot be unloaded, and not of a shared object.
[[gnu::visibility("hidden")]] inline bool IsInExecutable() {
  return reinterpret_cast<std::uintptr_t>(&__ehdr_start) + __ehdr_start.e_phoff == getauxval(AT_PHDR);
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
  const std::uintptr_t base = getauxval(AT_BASE);
  if (base == 0) return false;
  // NOLINTBEGIN(performance-no-int-to-ptr)
  const auto& file = *reinterpret_cast<const ElfW(Ehdr)*>(base);
  const std::span segments(reinterpret_cast<const ElfW(Phdr)*>(base + file.e_phoff), file.e_phnum);
  // NOLINTEND(performance-no-int-to-ptr)
  std::uintptr_t size = 0;
  for (const auto& segment : segments) size = std::max<std::uintptr_t>(size, segment.p_vaddr + segment.p_memsz);
  return HasCallerIn(base, base + size);
}

inline bool IsInsideExit() {
  const auto exit = reinterpret_cast<std::uintptr_t>(&std::exit);
  return HasCallerIn(exit, exit + 1);
}

}  // namespace hotforge::detail

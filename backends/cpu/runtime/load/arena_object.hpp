#pragma once

#include <optional>
#include <span>

#include "page_bitmap.hpp"
#include "search_table.hpp"

namespace hotforge::cpu::detail {

/// The parts of the shared object that holds the Arena. It has no code and no symbols, and is never unloaded.
struct ArenaObject {
  SearchTable table;
  PageBitmap taken;
  std::span<char> pages;  // Those that are free cannot be accessed, and those never used are in no core file.
};

/// Finds the object, which another copy of Hotforge in the process may have loaded, or else makes it in memory and
/// loads it. That fails without `memfd_create`, `/proc` or address space. It is thread-safe, and takes the dynamic
/// loader's lock. Call it with cancellation put off.
std::optional<ArenaObject> OpenArenaObject();

}  // namespace hotforge::cpu::detail

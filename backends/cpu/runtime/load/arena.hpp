#pragma once

#include <cstddef>
#include <span>

#include "unwinders.hpp"

// The arena is where code that can throw is loaded. It is a range of addresses inside a shared object, so every
// unwinder finds the code's records through the dynamic loader, as it finds a library's. All copies of Hotforge in a
// process share it. These functions are thread-safe, and only `OpenArena` takes a lock.
//
// Registering the records with each unwinder is worse, even with one registration for a whole range. An unwinder that
// is private to a library cannot be told. After any registration, libgcc before version 13 takes a global mutex for
// each frame of each throw. And libunwind.so.8 leaks memory whenever it looks at a registered frame.
namespace hotforge::cpu::detail {

/// Sets the arena up, if that is possible and has not been done. It takes the dynamic loader's lock.
void OpenArena();

/// Returns whole pages that are writable, with room for the bytes and for the functions' records to be listed. The run
/// is empty if there is no arena, or no room in it.
std::span<char> TakeFromArena(std::size_t bytes, std::size_t functions);

/// Lets exceptions pass through the functions of a run, before any of them is called.
void ListInArena(std::span<char> run, std::span<const FrameRecord> frames);

/// Frees the memory of a run in which nothing is running, and lets it be taken again.
void ReturnToArena(std::span<char> run);

}  // namespace hotforge::cpu::detail

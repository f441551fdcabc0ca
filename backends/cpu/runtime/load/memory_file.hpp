#pragma once

#include <span>

namespace hotforge::cpu::detail {

/// Returns the descriptor of a new file in memory, which holds these bytes and cannot be changed. It is closed at
/// `exec`, and never has a standard stream's number. On failure, this returns -1 and sets `errno`. Call it with
/// cancellation put off.
int CreateMemoryFile(std::span<const char> bytes);

}  // namespace hotforge::cpu::detail

#pragma once

#include <cstdint>

namespace hotforge::cpu::detail {

/// Says whether the calling thread may enter compiled code from this stack frame. A stay there takes some hundred bytes
/// of stack, which an interpreter that calls itself would pay at every level. So only the outer levels of a recursion
/// may: those in a 64th of a thread's own stack, and in 2 KiB of a fiber's, whose size is not known.
bool HasStackRoom(std::uintptr_t frame);

}  // namespace hotforge::cpu::detail

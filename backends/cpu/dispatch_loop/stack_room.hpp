#pragma once

#include <cstdint>

namespace hotforge::cpu::detail {

/// Says whether the calling thread may enter compiled code at this depth. A stay there takes stack, which an
/// interpreter that calls itself would pay at every level. So only the outer levels of a recursion may: those in a 64th
/// of a thread's own stack, and in 2 KiB of a fiber's, whose size is not known.
bool HasStackRoom();

/// Says how much stack some stay has taken, so that this is not mistaken for the host's own. It is thread-safe.
void NoteStackOfAStay(std::uintptr_t bytes);

}  // namespace hotforge::cpu::detail

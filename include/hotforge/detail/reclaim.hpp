#pragma once

#include <algorithm>
#include <hotforge/detail/fence.hpp>
#include <hotforge/detail/program_state.hpp>
#include <hotforge/detail/thread.hpp>
#include <iterator>

namespace hotforge::detail {

/// Moves to `garbage` the retired entries that no thread is inside. Called under the cache's lock.
///
/// A reader stores its hazard and then checks that the entry is still listed. The entry was unlisted before the
/// fence here, so either the scan sees the hazard or the reader's check fails. A reader that is seen is asked to call
/// this again when it leaves; the next fence and scan catch one that left before it could see the request.
inline void Reclaim(ProgramState& program, Garbage& garbage) {
  const Readers& readers = program.readers;
  // A thread's first call takes the lock, so a thread that is not listed cannot be reading.
  const bool alone = readers.threads() == (readers.Knows(ThisThread()) ? 1 : 0);
  for (bool asked = true; asked && !program.retired.empty();) {
    if (!readers.need_fence() && !alone && !ProcessFence()) return;
    asked = false;
    Garbage in_use;
    for (const auto& reader : readers.all()) {
      const EntryBase* hazard = reader->hazard.load();
      if (hazard == nullptr) continue;
      const auto held = std::find_if(program.retired.begin(), program.retired.end(),
                                     [hazard](const auto& entry) { return entry.get() == hazard; });
      if (held == program.retired.end()) continue;
      if (std::find(in_use.begin(), in_use.end(), *held) == in_use.end()) in_use.push_back(*held);
      asked |= !reader->holds_up_reclaim.exchange(true);
    }
    std::erase_if(program.retired, [&](const auto& entry) {
      if (std::find(in_use.begin(), in_use.end(), entry) != in_use.end()) return false;
      garbage.push_back(entry);
      return true;
    });
  }
}

}  // namespace hotforge::detail

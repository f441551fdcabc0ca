#pragma once

#include <algorithm>
#include <cassert>
#include <hotforge/detail/host/fence.hpp>
#include <hotforge/detail/lookup/entry_index.hpp>
#include <memory>
#include <vector>

namespace hotforge::detail {

/// Moves to `garbage` the retired entries that no call is using. It is called under the cache's lock.
///
/// A call stores its hazard pointer and then checks that the entry is still in the table. The entry left the table
/// before the fence here, so either this scan sees the hazard pointer, or the call's check fails. A call that is seen
/// is asked to reclaim again when it ends. It may end before it sees that request, so a second fence and scan follow.
inline void Reclaim(EntryIndex& index, std::vector<std::shared_ptr<EntryBase>>& garbage) {
  auto& retired = index.retired;
  const auto address = [](const std::shared_ptr<EntryBase>& entry) -> const EntryBase* { return entry.get(); };
  std::ranges::sort(retired, {}, address);  // Thousands of suspended calls may each be looked up in it.
  for (bool flagged_a_reader = true; flagged_a_reader && !retired.empty();) {
    // Unless the readers fence for themselves, this fences for them. If that fails, nothing is known to be unused.
    if (!index.readers.need_fence() && !ProcessFence()) return;
    flagged_a_reader = false;
    std::vector<const EntryBase*> in_use;
    for (const auto& reader : index.readers.all()) {
      const EntryBase* hazard = reader->hazard.load();
      if (!std::ranges::binary_search(retired, hazard, {}, address) || index.readers.left_calls().WasLeft(*reader))
        continue;
      in_use.push_back(hazard);
      flagged_a_reader |= !reader->must_reclaim.exchange(true);
    }
    std::ranges::sort(in_use);
    std::erase_if(retired, [&](const auto& entry) {
      assert(index.TableOf(*entry).FindSame(*entry) != entry.get() && "a retired entry never returns to its table");
      if (std::ranges::binary_search(in_use, address(entry))) return false;
      garbage.push_back(entry);
      return true;
    });
  }
}

}  // namespace hotforge::detail

#pragma once

#include <algorithm>
#include <cassert>
#include <hotforge/detail/base/fence.hpp>
#include <hotforge/detail/lookup/readers.hpp>
#include <hotforge/detail/lookup/table.hpp>
#include <hotforge/entry.hpp>
#include <memory>
#include <vector>

namespace hotforge::detail {

/// Lets calls find one program's entries without a lock, and keeps a removed entry alive until no call is using it.
/// Calls use the three public members as their classes say. The functions are called under the cache's lock.
class EntryIndex {
 public:
  explicit EntryIndex(bool readers_need_fence) : readers(readers_need_fence) {}

  Table& TableOf(const EntryBase& entry) { return entry.spec.is_widened() ? widened : exact; }

  /// Takes an entry out of its table. It stays alive until `Reclaim` finds it unused.
  void Retire(EntryBase& entry) {
    retired_.push_back(entry.shared_from_this());
    TableOf(entry).Remove(entry);
  }

  /// Moves to `garbage` the retired entries that no call is using.
  ///
  /// A call stores its hazard pointer and then checks that the entry is still in the table. The entry left the table
  /// before the fence here, so either this scan sees the hazard pointer, or the call's check fails. A call that is seen
  /// is asked to reclaim again when it ends. It may end before it sees that request, so a second fence and scan follow.
  void Reclaim(std::vector<std::shared_ptr<EntryBase>>& garbage) {
    for (bool asked = true; asked && !retired_.empty();) {
      if (!readers.need_fence() && !ProcessFence()) return;
      asked = false;
      std::vector<const EntryBase*> in_use;
      for (const auto& reader : readers.all()) {
        const EntryBase* hazard = reader->hazard.load();
        if (hazard == nullptr || !IsRetired(hazard)) continue;
        in_use.push_back(hazard);
        asked |= !reader->must_reclaim.exchange(true);
      }
      std::erase_if(retired_, [&](const auto& entry) {
        assert(TableOf(*entry).FindSame(*entry) != entry.get() && "a retired entry never returns to its table");
        if (std::find(in_use.begin(), in_use.end(), entry.get()) != in_use.end()) return false;
        garbage.push_back(entry);
        return true;
      });
    }
  }

  Readers readers;
  Table exact;
  Table widened;  // It is a table of its own, since an exact lookup could not tell these keys from its own.

 private:
  [[nodiscard]] bool IsRetired(const EntryBase* entry) const {
    return std::any_of(retired_.begin(), retired_.end(), [entry](const auto& held) { return held.get() == entry; });
  }

  alignas(kCacheLine) std::vector<std::shared_ptr<EntryBase>> retired_;
};

}  // namespace hotforge::detail

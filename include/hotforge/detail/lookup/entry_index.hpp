#pragma once

#include <algorithm>
#include <hotforge/detail/lookup/entry_base.hpp>
#include <hotforge/detail/lookup/readers.hpp>
#include <hotforge/detail/lookup/table.hpp>
#include <memory>
#include <vector>

namespace hotforge::detail {

/// Lets calls find one program's entries without a lock, and keeps a removed entry alive until no call is using it.
/// Calls use the readers and the tables as those classes say. The rest is used under the cache's lock.
struct EntryIndex {
  explicit EntryIndex(bool readers_need_fence) : readers(readers_need_fence) {}

  Table& TableOf(const EntryBase& entry) { return entry.spec.is_widened() ? widened : exact; }

  /// Takes an entry out of its table. It stays alive until `Reclaim` finds it unused.
  void Retire(EntryBase& entry) {
    retired.push_back(entry.shared_from_this());
    TableOf(entry).Remove(entry);
  }

  /// Has a call's Reader protect an entry that has left its table, and that the caller owns.
  void ProtectRemoved(EntryBase& entry, Reader& reader) {
    const std::shared_ptr<EntryBase> owner = entry.shared_from_this();
    if (std::ranges::find(retired, owner) == retired.end()) retired.push_back(owner);
    reader.Protect(&entry);
    reader.must_reclaim.store(true);
  }

  Readers readers;
  Table exact;
  Table widened;  // It is a table of its own, since an exact lookup could not tell these keys from its own.

  // These have left their tables, but calls may still be using them.
  alignas(kCacheLine) std::vector<std::shared_ptr<EntryBase>> retired;
};

}  // namespace hotforge::detail

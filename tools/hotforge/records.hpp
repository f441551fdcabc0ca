#pragma once

#include <functional>
#include <string>

#include "commands.hpp"

namespace hotforge::tool {

/// One value read from a store: its place in the listing, its bytes, and the record or why it could not be decoded.
struct StoredRecord {
  ByteStore::Item item;
  std::string bytes;
  absl::StatusOr<Record> record;

  /// Says whether the record is undamaged. A later release's record counts as sound, though it cannot be decoded.
  [[nodiscard]] bool sound() const { return record.ok() || absl::IsUnimplemented(record.status()); }
};

/// Visits every record, the most recently used first, and shows progress at a terminal.
absl::Status ForEachRecord(const SourceStore& source, const std::function<absl::Status(const StoredRecord&)>& visit);

/// Returns the record whose key starts with `key_prefix`. It is an error if none does, or several do.
absl::StatusOr<StoredRecord> FindRecord(const SourceStore& source, const std::string& key_prefix);

}  // namespace hotforge::tool

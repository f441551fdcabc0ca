#pragma once

#include <functional>
#include <string>

#include "commands.hpp"

namespace hotforge::tool {

struct Stored {
  ByteStore::Item item;
  std::string bytes;
  absl::StatusOr<Record> record;

  /// A record of a later release is whole, though this one cannot read it.
  [[nodiscard]] bool sound() const { return record.ok() || absl::IsUnimplemented(record.status()); }
};

/// Visits every record, the most recently used first, and shows progress at a terminal.
absl::Status ForEachRecord(const Source& source, const std::function<absl::Status(const Stored&)>& visit);

/// The one record whose key starts so.
absl::StatusOr<Stored> FindRecord(const Source& source, const std::string& key_prefix);

}  // namespace hotforge::tool

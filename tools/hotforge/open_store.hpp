#pragma once

#include <absl/status/statusor.h>

#include <hotforge/store/record_store.hpp>
#include <memory>
#include <optional>
#include <string>

namespace hotforge::tool {

struct StoreFlags {
  bool shared = false;
  std::optional<std::string> prefix;
  std::optional<Duration> expiry;
};

enum class Role : bool { kSource, kDestination };

/// A directory, which must exist unless it is a destination, or a Redis URL.
absl::StatusOr<std::shared_ptr<RecordStore>> OpenStore(const std::string& place, const StoreFlags& flags, Role role);

}  // namespace hotforge::tool

#pragma once

#include <absl/status/statusor.h>

#include <hotforge/store/record_store.hpp>
#include <memory>
#include <optional>
#include <string>

namespace hotforge::tool {

/// The files for a `rediss://` URL. An empty path stands for a flag that was not given.
struct TlsFiles {
  std::string authorities;
  std::string certificate;
  std::string key;
};

/// The flags that say how to open a store. `shared` is for directories, and the others are for Redis.
struct StoreFlags {
  bool shared = false;
  std::optional<std::string> prefix;
  std::optional<Duration> expiry;
  TlsFiles tls;
};

enum class Role : bool { kSource, kDestination };

/// Says whether `place` is a `rediss://` URL.
bool UsesTls(const std::string& place);

/// Opens `place`, which is a Redis URL or a directory. A directory must exist unless it is a destination.
absl::StatusOr<std::shared_ptr<RecordStore>> OpenStore(const std::string& place, const StoreFlags& flags, Role role);

}  // namespace hotforge::tool

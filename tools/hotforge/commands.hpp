#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <hotforge/store/byte_store.hpp>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

namespace hotforge::tool {

/// What a command found, for both kinds of reader.
struct Report {
  std::string text;
  nlohmann::ordered_json json;
  bool found_fault = false;  // Damage, or a difference.
};

struct Source {
  ByteStore& store;
  std::string secret;
};

struct PruneLimits {
  std::optional<std::uint64_t> max_bytes;
  std::optional<Duration> max_idle;
  bool damaged = false;
  bool dry_run = false;
};

// inspect.cpp
absl::StatusOr<Report> Stats(const Source& source);
absl::StatusOr<Report> List(const Source& source);
absl::StatusOr<Report> Show(const Source& source, const std::string& key_prefix);
absl::StatusOr<Report> Verify(const Source& source);
absl::StatusOr<Report> Diff(const Source& source, const std::string& first, const std::string& second);

// change.cpp
absl::StatusOr<Report> Prune(const Source& source, const PruneLimits& limits);
absl::StatusOr<Report> Copy(const Source& source, ByteStore& destination);

}  // namespace hotforge::tool

#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <hotforge/store/byte_store.hpp>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

namespace hotforge::tool {

/// What a command found, both as text for people and as JSON for programs.
struct Report {
  std::string text;
  nlohmann::ordered_json json;
  bool found_fault = false;  // It found damage or a difference, so the tool exits with 1.
};

/// The store that a command works on, and the secret that its records must be signed with, if that is not empty.
struct SourceStore {
  ByteStore& store;
  std::string secret;
};

/// Says which records `Prune` removes. A record is removed if any one of the limits selects it.
struct PruneLimits {
  std::optional<std::uint64_t> max_bytes;
  std::optional<Duration> max_idle;
  bool damaged = false;
  bool dry_run = false;
};

// These commands only read; they are in inspect.cpp. The tool runs one command, on its only thread.
absl::StatusOr<Report> Stats(const SourceStore& source);
absl::StatusOr<Report> List(const SourceStore& source);
absl::StatusOr<Report> Show(const SourceStore& source, const std::string& key_prefix);
absl::StatusOr<Report> Verify(const SourceStore& source);
absl::StatusOr<Report> Diff(const SourceStore& source, const std::string& first, const std::string& second);

// These commands change a store; they are in change.cpp.
absl::StatusOr<Report> Prune(const SourceStore& source, const PruneLimits& limits);
absl::StatusOr<Report> Copy(const SourceStore& source, ByteStore& destination);

}  // namespace hotforge::tool

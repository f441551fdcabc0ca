#pragma once

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <hotforge/store/detail/directory_bytes.hpp>
#include <hotforge/store/record_store.hpp>
#include <memory>
#include <utility>

namespace hotforge {

/// Holds a DirectoryStore's settings. Members may be added.
struct DirectoryOptions {
  /// Limits the total size of the records. Past it, the least recently used are removed until a tenth is free.
  std::uint64_t max_bytes = std::uint64_t{4} << 30;
  /// Trusts everyone who can write to the directory, and leaves new files' permissions to the umask.
  bool shared = false;
  /// Holds the settings for signing and locking, which every kind of store has.
  RecordOptions records{};
};

/// Keeps compiled code in a directory. Any number of threads and processes may use one directory at once. If it cannot
/// be used, calls go on without it, and the cache gives a warning.
class DirectoryStore final : public RecordStore {
 public:
  /// Never fails. The directory need not exist, and is made at the first write.
  explicit DirectoryStore(const std::filesystem::path& directory = DefaultDirectory(), DirectoryOptions options = {})
      : RecordStore(std::make_shared<detail::DirectoryBytes>(directory, options.max_bytes, options.shared),
                    std::move(options.records)) {}

  /// Returns `$HOTFORGE_CACHE_DIR`, or else `$XDG_CACHE_HOME/hotforge`, or else `$HOME/.cache/hotforge`. The result is
  /// empty if none of those is set, or if the program is set-user-ID.
  static std::filesystem::path DefaultDirectory() {
    const auto variable = [](const char* name) {
      const char* value = secure_getenv(name);  // A set-user-ID program must not take its code from its caller.
      return std::filesystem::path(value != nullptr ? value : "");
    };
    if (auto chosen = variable("HOTFORGE_CACHE_DIR"); !chosen.empty()) return chosen;
    if (const auto caches = variable("XDG_CACHE_HOME"); caches.is_absolute()) return caches / "hotforge";
    if (const auto home = variable("HOME"); home.is_absolute()) return home / ".cache" / "hotforge";
    return {};
  }
};

}  // namespace hotforge

#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <hotforge/store.hpp>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hotforge {

/// The most that a record may take. Larger code is compiled each time.
inline constexpr std::size_t kMaxRecordBytes = std::size_t{256} << 20;

/// Keys are 64 lower-case hexadecimal digits.
inline bool IsStoreKey(std::string_view key) {
  return key.size() == 64 && key.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

/// A place for opaque bytes under keys. It may lose or damage them: `RecordStore` checks all that it reads. Every
/// operation must end in bounded time, and must be thread-safe. `testing::CheckStoreLaws` checks the rest.
class ByteStore {
 public:
  /// Looking at a store must not change what it would drop first.
  enum class Access : std::uint8_t { kUse, kInspect };

  struct Item {
    std::string key;
    std::uint64_t bytes = 0;
    std::chrono::system_clock::time_point last_used{};
  };

  virtual ~ByteStore() = default;

  /// For messages, so with no password in it.
  [[nodiscard]] virtual std::string Location() const = 0;

  /// Nothing for a miss. A value over `kMaxRecordBytes` is an error.
  virtual absl::StatusOr<std::optional<std::string>> Get(const std::string& key, Access access) = 0;
  /// A reader gets the old value or the new, never a mixture.
  virtual absl::Status Put(const std::string& key, std::string_view bytes) = 0;
  /// Removing what is not there succeeds.
  virtual absl::Status Remove(const std::string& key) = 0;
  virtual absl::StatusOr<std::vector<Item>> List() = 0;

  /// Null if another holds it. A store without locks grants every request.
  virtual absl::StatusOr<std::unique_ptr<StoreLock>> TryLock(const std::string& /*key*/) {
    return std::make_unique<StoreLock>();
  }
};

namespace detail {

/// The least recently used items, which must go for the rest to fit in `room`.
inline std::vector<ByteStore::Item> Excess(std::vector<ByteStore::Item> items, std::uint64_t room) {
  std::sort(items.begin(), items.end(), [](const auto& a, const auto& b) { return a.last_used > b.last_used; });
  auto kept = items.begin();
  for (; kept != items.end() && kept->bytes <= room; ++kept) room -= kept->bytes;
  items.erase(items.begin(), kept);
  return items;
}

}  // namespace detail
}  // namespace hotforge

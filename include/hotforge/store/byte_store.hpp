#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <hotforge/detail/base/stable_sort.hpp>
#include <hotforge/store.hpp>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hotforge {

/// Limits the size of one record. Larger code is not stored, so each process compiles it again.
inline constexpr std::size_t kMaxRecordBytes = std::size_t{256} << 20;

/// Says whether `key` has the form of a store's key, which is 64 lower-case hexadecimal digits.
inline bool IsStoreKey(std::string_view key) {
  return key.size() == 64 && key.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

/// Keeps opaque bytes under keys. Implement it to store code somewhere new, and wrap it in a `RecordStore`. It may lose
/// or damage values, since `RecordStore` checks all that it reads. Every operation must be thread-safe, and must end in
/// bounded time. `testing::CheckStoreLaws` checks the other rules.
class ByteStore {
 public:
  /// Says why a value is read, for a store that removes the least recently used values first.
  enum class Access : std::uint8_t {
    kUse,      ///< The value becomes the most recently used.
    kInspect,  ///< The order of removal must stay as it is.
  };

  /// Describes one value in the result of `List`.
  struct Item {
    std::string key;                                    ///< This is the key that `Put` was given.
    std::uint64_t bytes = 0;                            ///< This is the size of the value.
    std::chrono::system_clock::time_point last_used{};  ///< This is when it was last written, or read for use.
  };

  virtual ~ByteStore() = default;

  /// Names the store in messages, so it must not contain a password.
  [[nodiscard]] virtual std::string Location() const = 0;

  /// Returns the key's value, or `nullopt` if there is none. A value over `kMaxRecordBytes` is an error.
  virtual absl::StatusOr<std::optional<std::string>> Get(const std::string& key, Access access) = 0;
  /// Sets the key's value. A concurrent reader gets the old value or the new, never a mixture.
  virtual absl::Status Put(const std::string& key, std::string_view bytes) = 0;
  /// Removes the key's value. It succeeds if there is none.
  virtual absl::Status Remove(const std::string& key) = 0;
  /// Lists every value, in any order, and nothing else that the store keeps, such as locks.
  virtual absl::StatusOr<std::vector<Item>> List() = 0;

  /// Takes the key's lock without waiting, or returns null if somebody else holds it. A store without locks grants
  /// every request.
  virtual absl::StatusOr<std::unique_ptr<StoreLock>> TryLock(const std::string& /*key*/) {
    return std::make_unique<StoreLock>();
  }
};

namespace detail {

/// Sorts a listing by last use, the most recent first. Equal times keep the order in which the store listed them. An
/// item dated in the future goes last: its time is wrong, and would otherwise let it outlive every new item.
inline void SortByLastUse(std::vector<ByteStore::Item>& items) {
  const auto now = std::chrono::system_clock::now();
  StableSortBy(
      items, [now](const ByteStore::Item& item) { return std::pair(item.last_used <= now, item.last_used); },
      std::greater());
}

/// Returns the least recently used items, which must be removed for the rest to fit in `limit` bytes.
inline std::vector<ByteStore::Item> ItemsOverLimit(std::vector<ByteStore::Item> items, std::uint64_t limit) {
  SortByLastUse(items);
  auto kept = items.begin();
  for (; kept != items.end() && kept->bytes <= limit; ++kept) limit -= kept->bytes;
  items.erase(items.begin(), kept);
  return items;
}

}  // namespace detail
}  // namespace hotforge

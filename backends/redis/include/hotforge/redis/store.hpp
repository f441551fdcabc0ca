#pragma once

#include <absl/status/statusor.h>

#include <chrono>
#include <hotforge/clock.hpp>
#include <hotforge/store/record_store.hpp>
#include <memory>
#include <string>
#include <string_view>

namespace hotforge {

/// Members may be added.
struct RedisOptions {
  /// In front of every key.
  std::string prefix = "hotforge:";
  /// For connecting, and for each command from its first byte to its reply's last.
  Duration timeout = std::chrono::seconds(2);
  /// A record is dropped this long after its last use.
  Duration expiry = std::chrono::days(30);
  /// When the lock of a process that died is freed.
  Duration lease = std::chrono::seconds(20);
  /// How long a server that failed is left alone. It doubles with each further failure.
  Duration retry_delay = std::chrono::seconds(1);
  Duration max_retry_delay = std::chrono::minutes(1);
  RecordOptions records{};
};

/// Keeps compiled code in Redis 6.2 or later, or Valkey, alone or as a cluster. Thread-safe.
class RedisStore final : public RecordStore {
 public:
  /// `url` is `redis://[[user]:password@]host[:port][/database]`. Only a bad URL or option is an error: the first
  /// connection is made at first use. No message ever contains the password.
  static absl::StatusOr<std::shared_ptr<RedisStore>> Create(std::string_view url, RedisOptions options = {});

 private:
  RedisStore(std::shared_ptr<ByteStore> place, RecordOptions options)
      : RecordStore(std::move(place), std::move(options)) {}
};

}  // namespace hotforge

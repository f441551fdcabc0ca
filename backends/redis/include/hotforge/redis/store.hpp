#pragma once

#include <absl/status/statusor.h>

#include <chrono>
#include <hotforge/clock.hpp>
#include <hotforge/store/record_store.hpp>
#include <memory>
#include <string>
#include <string_view>

namespace hotforge {

/// These are the settings of a `RedisStore`. Members may be added, so initialize them by name.
struct RedisOptions {
  /// This goes in front of every key. It cannot have braces.
  std::string prefix = "hotforge:";
  /// This limits connecting, the TLS handshake, and each command from its first byte to its reply's last. A command
  /// that times out on a connection that was idle is tried once more, on a new one.
  Duration timeout = std::chrono::seconds(2);
  /// A record is dropped this long after its last use.
  Duration expiry = std::chrono::days(30);
  /// A lock runs out after this long, so that a process that died does not keep it.
  Duration lease = std::chrono::seconds(20);
  /// A server that failed is left alone for this long. The delay doubles with each further failure.
  Duration retry_delay = std::chrono::seconds(1);
  /// The delay after a failure grows no longer than this.
  Duration max_retry_delay = std::chrono::minutes(1);
  /// These are the options that every store of records has, such as the secret that signs them.
  RecordOptions records{};
  /// This names a PEM file of the authorities to trust for a `rediss://` URL. If it is empty, the system's are trusted.
  std::string tls_ca_file{};
  /// This names a PEM file with the client's certificate, followed by any intermediate ones. It needs `tls_key_file`.
  std::string tls_cert_file{};
  /// This names a PEM file with the private key of `tls_cert_file`, and may be that file. The key cannot be encrypted.
  std::string tls_key_file{};
};

/// This store keeps compiled code in Redis 6.2 or later, or Valkey, alone or as a cluster. Any thread may call it.
class RedisStore final : public RecordStore {
 public:
  /// Makes a store for `redis://[[user]:password@]host[:port][/database]`. With `rediss://` it uses TLS, and always
  /// verifies the server's certificate. The options' files are read now, but the first connection is made at first use,
  /// so only a bad URL, option or file is an error. No message ever contains the password.
  static absl::StatusOr<std::shared_ptr<RedisStore>> Create(std::string_view url, RedisOptions options = {});

 private:
  RedisStore(std::shared_ptr<ByteStore> place, RecordOptions options)
      : RecordStore(std::move(place), std::move(options)) {}
};

}  // namespace hotforge

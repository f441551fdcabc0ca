#pragma once

#include <sys/types.h>

#include <hotforge/detail/base/mutex.hpp>
#include <hotforge/redis/store.hpp>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "connection.hpp"
#include "url.hpp"

namespace hotforge::redis {

/// Sends commands to whichever server holds their key, over pooled connections. Thread-safe.
class Client {
 public:
  Client(Url url, RedisOptions options) : url_(std::move(url)), options_(std::move(options)) {}

  [[nodiscard]] const RedisOptions& options() const { return options_; }
  [[nodiscard]] std::string Location() const;

  /// Follows a cluster's redirects. An error reply is an error here, and in `RunAt`.
  absl::StatusOr<Reply> Run(const std::string& key, const Command& command);
  absl::StatusOr<Reply> RunAt(const Address& address, const Command& command);

  /// Every server that holds keys.
  absl::StatusOr<std::vector<Address>> Primaries();

 private:
  struct Server {
    std::vector<std::unique_ptr<Connection>> idle;
    absl::Status failure;
    Duration retry_at{};
    Duration retry_delay{};
  };

  absl::StatusOr<Reply> Exchange(const Address& address, const Command& command, bool asking);
  absl::StatusOr<std::unique_ptr<Connection>> TakeIdle(const Address& address);
  void Report(const Address& address, const absl::Status& outcome, std::unique_ptr<Connection> connection);
  [[nodiscard]] absl::StatusOr<Reply> Checked(absl::StatusOr<Reply> reply) const;

  const Url url_;
  const RedisOptions options_;
  detail::Mutex mutex_;
  pid_t process_ ABSL_GUARDED_BY(mutex_) = 0;
  std::map<Address, Server> servers_ ABSL_GUARDED_BY(mutex_);
  std::map<unsigned, Address> moved_slots_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace hotforge::redis

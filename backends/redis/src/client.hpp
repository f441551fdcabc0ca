#pragma once

#include <sys/types.h>

#include <hotforge/detail/base/mutex.hpp>
#include <hotforge/redis/store.hpp>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cluster.hpp"
#include "connection.hpp"
#include "url.hpp"

namespace hotforge::redis {

/// Sends each command to the server that holds its key, over pooled connections. A server that fails is left alone for
/// a while, so that it does not cost every command a timeout. Any thread may call it, also in a forked child.
class Client {
 public:
  Client(Url url, RedisOptions options) : url_(std::move(url)), options_(std::move(options)) {}

  [[nodiscard]] const RedisOptions& options() const { return options_; }
  [[nodiscard]] std::string Location() const;

  /// Runs a command about `key`, following a cluster's redirects. An error reply becomes a FailedPrecondition status.
  absl::StatusOr<Reply> Run(const std::string& key, const Command& command);
  /// Runs a command on one server, and follows no redirect. Errors are as for `Run`.
  absl::StatusOr<Reply> RunAt(const Address& address, const Command& command);

  /// Returns every server that holds keys. If it cannot tell which they are, it fails instead of returning some.
  absl::StatusOr<std::vector<Address>> Primaries();

 private:
  /// The idle connections to one server, and its last failure. The client's mutex guards it.
  struct ServerState {
    std::vector<std::unique_ptr<Connection>> idle;
    absl::Status failure;
    Duration retry_at{};
    Duration retry_delay{};
  };

  /// Returns true only if the server says that it is no part of a cluster.
  bool SaysItIsStandalone(const Address& address);
  absl::StatusOr<Reply> Exchange(const Address& address, const Command& command, bool asking);
  absl::StatusOr<std::unique_ptr<Connection>> TakeIdleConnection(const Address& address);
  void RecordOutcome(const Address& address, const absl::Status& outcome, std::unique_ptr<Connection> connection);
  [[nodiscard]] absl::StatusOr<Reply> ErrorsAsStatus(absl::StatusOr<Reply> reply) const;

  const Url url_;
  const RedisOptions options_;
  detail::Mutex mutex_;
  pid_t process_ ABSL_GUARDED_BY(mutex_) = 0;
  std::map<Address, ServerState> servers_ ABSL_GUARDED_BY(mutex_);
  std::map<unsigned, Address> moved_slots_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace hotforge::redis

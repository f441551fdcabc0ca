#pragma once

#include <sys/types.h>

#include <hotforge/detail/host/fork_safe_mutex.hpp>
#include <hotforge/redis/store.hpp>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "backoff.hpp"
#include "connection.hpp"
#include "tls_context.hpp"
#include "url.hpp"

namespace hotforge::redis {

/// Says whether a command's outcome means that its server does not work. An oversized value is no fault of the
/// server's, and the write that replaces it must get through.
inline bool IsServerFailure(const absl::Status& outcome) { return !outcome.ok() && !absl::IsDataLoss(outcome); }

/// Sends commands to servers, and keeps the connections for reuse. A server that fails is left alone for a while, so
/// that it does not cost every command a timeout. Any thread may call it, also in a forked child.
///
/// A command that fails on a kept connection is sent again on a new one, so it may run twice.
class Pool {
 public:
  /// The URL and the options must outlive the pool.
  Pool(const Url& url, const RedisOptions& options, TlsContext tls)
      : url_(url), options_(options), tls_(std::move(tls)) {}

  /// Sends a command to one server. An error reply is still a reply here.
  absl::StatusOr<Reply> Exchange(const Address& address, const Command& command, Manner manner = {});
  /// Returns a copy of what is known of the server's failures.
  [[nodiscard]] Backoff BackoffOf(const Address& address) const;
  /// Closes the connections to every server but the URL's and `nodes`.
  void KeepOnly(std::span<const Address> nodes);

 private:
  /// The idle connections to one server, and its last failure. The pool's mutex guards it.
  struct ServerState {
    std::vector<std::unique_ptr<Connection>> idle;
    Backoff backoff;
  };

  /// Returns null if no connection is idle, and the server's last failure while it is being left alone.
  absl::StatusOr<std::unique_ptr<Connection>> TakeIdleConnection(const Address& address, Manner manner);
  /// Keeps `connection` for reuse, unless it is null. If an idle one had to be replaced, the other idle ones go too.
  void RecordOutcome(const Address& address, const absl::Status& outcome, bool replaced,
                     std::unique_ptr<Connection> connection);

  const Url& url_;
  const RedisOptions& options_;
  const TlsContext tls_;
  /// All pools share it, and hold it only briefly. No connection is destroyed under it, since TLS takes a lock then.
  detail::Mutex& mutex_ = detail::ForkSafeMutex<Pool>();
  pid_t process_ ABSL_GUARDED_BY(mutex_) = 0;
  std::map<Address, ServerState> servers_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace hotforge::redis

#pragma once

#include <hotforge/detail/host/fork_safe_mutex.hpp>
#include <hotforge/redis/store.hpp>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "backoff.hpp"
#include "cluster.hpp"
#include "connection.hpp"
#include "pool.hpp"
#include "tls_context.hpp"
#include "url.hpp"

namespace hotforge::redis {

/// Says whether a result of the `Client` is the server's refusal of that one command.
inline bool WasRefused(const absl::StatusOr<Reply>& reply) { return absl::IsFailedPrecondition(reply.status()); }

/// Sends each command to the server that holds its key. Any thread may call it, also in a forked child.
///
/// It follows a failover in two ways. In a cluster, it learns the nodes while they work; when one fails it asks
/// another, whose redirect names the slot's present owner. When a server answers as a replica, it connects again, since
/// the server's name may lead to the new primary by now.
class Client {
 public:
  Client(Url url, RedisOptions options, TlsContext tls)
      : url_(std::move(url)), options_(std::move(options)), pool_(url_, options_, std::move(tls)) {}

  [[nodiscard]] const RedisOptions& options() const { return options_; }
  [[nodiscard]] std::string Location() const;

  /// Runs a command about `key`, following a cluster's redirects. An error reply becomes a FailedPrecondition status.
  absl::StatusOr<Reply> Run(const std::string& key, const Command& command, Manner manner = {});
  /// Runs a command on one server, and follows no redirect. Errors are as for `Run`.
  absl::StatusOr<Reply> RunAt(const Address& address, const Command& command);

  /// Returns every server that holds keys. If it cannot tell which they are, it fails instead of returning some.
  absl::StatusOr<std::vector<Address>> Primaries();

 private:
  /// How a command ended, and at which server. An error reply is still a reply here.
  struct Answer {
    Address sender;
    absl::StatusOr<Reply> reply;
  };

  using Failures = std::map<Address, absl::Status>;

  /// Sends a command to the owner of `slot`, or to any node if there is no slot.
  Answer Route(std::optional<unsigned> slot, const Command& command, Manner manner);
  /// Returns a node that is worth asking and is not among `failures`, if there is one.
  std::optional<Address> AnotherNode(const Failures& failures);
  /// Asks `address` for the cluster's nodes and slots, unless that was done recently.
  void RefreshMapIfDue(const Address& address);
  /// Returns true only if the server says that it is no part of a cluster.
  bool SaysItIsStandalone(const Address& address);

  /// Turns an error reply into a status, and puts the store and the node in front of any error's message.
  [[nodiscard]] absl::StatusOr<Reply> ErrorsAsStatus(Answer answer) const;

  const Url url_;
  const RedisOptions options_;
  Pool pool_;
  /// All clients share it, and hold it only briefly. The pool is not called under it.
  detail::Mutex& mutex_ = detail::ForkSafeMutex<Client>();
  ClusterMap map_ ABSL_GUARDED_BY(mutex_);
  std::optional<Duration> map_requested_at_ ABSL_GUARDED_BY(mutex_);
  bool map_was_wrong_ ABSL_GUARDED_BY(mutex_) = false;
  /// Spreads the requests that `AnotherNode` directs over the nodes.
  std::ptrdiff_t next_node_ ABSL_GUARDED_BY(mutex_) = 0;
  /// Leaves a whole cluster alone when node after node times out. Each node's own delay would not do, since in a large
  /// cluster some node's would always have ended.
  Backoff cluster_backoff_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace hotforge::redis

#include "pool.hpp"

#include <unistd.h>

#include <utility>

#include "error_replies.hpp"

namespace hotforge::redis {
namespace {

constexpr std::size_t kMostIdleConnections = 8;

/// Says whether a new connection may fare better than the idle one that gave this result. The server may have closed
/// the idle one, a firewall may have forgotten it without a word, or its primary may have become a replica.
bool MayBeStale(const absl::StatusOr<Reply>& reply) {
  return reply.ok() ? IsRefusalByReplica(**reply) : IsServerFailure(reply.status());
}

}  // namespace

absl::StatusOr<Reply> Pool::Exchange(const Address& address, const Command& command, Manner manner) {
  absl::StatusOr<std::unique_ptr<Connection>> connection = TakeIdleConnection(address, manner);
  if (!connection.ok()) return connection.status();
  const bool was_idle = *connection != nullptr;
  absl::StatusOr<Reply> reply = was_idle ? (*connection)->Run(command, manner) : absl::UnavailableError("");
  const bool connect = MayBeStale(reply);
  if (connect) {
    connection->reset();  // The server may have room for only one.
    connection = Connection::Open(address, url_, tls_, options_.timeout);
    reply = connection.ok() ? (*connection)->Run(command, manner) : connection.status();
  }
  const bool reusable = reply.ok() && !IsRefusalByReplica(**reply);
  RecordOutcome(address, reply.status(), was_idle && connect, reusable ? *std::move(connection) : nullptr);
  return reply;
}

Backoff Pool::BackoffOf(const Address& address) const {
  const detail::Locked lock(mutex_);
  const auto server = servers_.find(address);
  return server != servers_.end() ? server->second.backoff : Backoff();
}

void Pool::KeepOnly(std::span<const Address> nodes) {
  std::map<Address, ServerState> others;  // It is destroyed after the lock is released.
  const detail::Locked lock(mutex_);
  others.swap(servers_);
  servers_.insert(others.extract(url_.address));
  for (const Address& node : nodes) servers_.insert(others.extract(node));
}

absl::StatusOr<std::unique_ptr<Connection>> Pool::TakeIdleConnection(const Address& address, Manner manner) {
  std::map<Address, ServerState> inherited;  // It is destroyed after the lock is released.
  const detail::Locked lock(mutex_);
  // A forked child must not read its parent's replies, nor use its TLS sessions.
  if (std::exchange(process_, getpid()) != getpid()) inherited.swap(servers_);
  ServerState& server = servers_[address];
  if (absl::Status status = server.backoff.Begin(options_); !status.ok() && !manner.urgent) return status;
  if (server.idle.empty()) return nullptr;
  std::unique_ptr<Connection> connection = std::move(server.idle.back());
  server.idle.pop_back();
  return connection;
}

void Pool::RecordOutcome(const Address& address, const absl::Status& outcome, bool replaced,
                         std::unique_ptr<Connection> connection) {
  std::vector<std::unique_ptr<Connection>> stale;  // It is destroyed after the lock is released.
  const detail::Locked lock(mutex_);
  ServerState& server = servers_[address];
  const bool failed = IsServerFailure(outcome);
  server.backoff.Finish(failed ? outcome : absl::OkStatus(), options_);
  if (failed || replaced) stale.swap(server.idle);
  if (connection && server.idle.size() < kMostIdleConnections) server.idle.push_back(std::move(connection));
}

}  // namespace hotforge::redis

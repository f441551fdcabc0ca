#include "client.hpp"

#include <absl/strings/str_cat.h>
#include <unistd.h>

#include <algorithm>
#include <hotforge/detail/base/fail.hpp>
#include <optional>
#include <utility>

namespace hotforge::redis {
namespace {

using detail::Locked;

constexpr int kMostRedirects = 5;
constexpr std::size_t kMostIdleConnections = 8;

}  // namespace

std::string Client::Location() const {
  return absl::StrCat("redis://", url_.address.ToString(), "/", url_.login.database);
}

absl::StatusOr<Reply> Client::Run(const std::string& key, const Command& command) {
  const unsigned slot = SlotOf(key);
  Address address = url_.address;
  {
    const Locked lock(mutex_);
    if (const auto moved = moved_slots_.find(slot); moved != moved_slots_.end()) address = moved->second;
  }
  bool asking = false;
  for (int redirects = 0;; ++redirects) {
    absl::StatusOr<Reply> reply = Exchange(address, command, asking);
    const Locked lock(mutex_);
    if (!reply.ok()) moved_slots_.erase(slot);  // The slot may have a new owner by now.
    if (!reply.ok() || (*reply)->type != REDIS_REPLY_ERROR || redirects == kMostRedirects)
      return ErrorsAsStatus(std::move(reply));
    const std::optional<Redirect> redirect = ParseRedirect(**reply, address);
    if (!redirect) return ErrorsAsStatus(std::move(reply));
    address = redirect->target;
    asking = redirect->once;
    if (!asking) moved_slots_[slot] = address;
  }
}

absl::StatusOr<Reply> Client::RunAt(const Address& address, const Command& command) {
  return ErrorsAsStatus(Exchange(address, command, false));
}

absl::StatusOr<std::vector<Address>> Client::Primaries() {
  const Address& sender = url_.address;
  absl::StatusOr<Reply> reply = Exchange(sender, {"CLUSTER", "SLOTS"}, false);
  if (!reply.ok()) return ErrorsAsStatus(std::move(reply)).status();
  if (IsError(**reply)) {
    const bool no_cluster = TextOf(**reply).find("cluster support disabled") != std::string_view::npos;
    if (no_cluster || SaysItIsStandalone(sender)) return std::vector{sender};
    const bool denied = IsError(**reply, "NOPERM");
    const absl::Status refusal = ErrorsAsStatus(std::move(reply)).status();
    return absl::Status(
        denied ? absl::StatusCode::kPermissionDenied : refusal.code(),
        absl::StrCat(refusal.message(), "; listing a cluster's records needs CLUSTER SLOTS to find its nodes",
                     denied ? ", so give the user the permission +cluster|slots" : ""));
  }
  const std::optional<ClusterMap> map = ClusterMap::Parse(**reply, sender);
  if (!map) return absl::UnavailableError(Location() + ": the answer to CLUSTER SLOTS is malformed");
  if (const std::size_t missing = map->SlotsWithoutOwner(); missing != 0) {
    return absl::UnavailableError(absl::StrCat(Location(), ": cannot list every record, because ", missing,
                                               " of the cluster's slots have no node; see redis-cli --cluster check"));
  }
  std::vector<Address> primaries = map->Owners();
  // This matters only while a new node gets its first slot, so a user who may not ask can still list.
  const absl::StatusOr<Reply> nodes = Exchange(sender, {"CLUSTER", "NODES"}, false);
  if (!nodes.ok()) return detail::Prefixed(Location(), nodes.status());
  if (IsError(**nodes)) return primaries;
  for (Address& address : PrimariesWithoutSlots(TextOf(**nodes), sender)) primaries.push_back(std::move(address));
  return primaries;
}

// No ACL can deny HELLO, which names the server's mode. INFO is for a server on which HELLO has been renamed.
bool Client::SaysItIsStandalone(const Address& address) {
  if (const absl::StatusOr<Reply> hello = RunAt(address, {"HELLO"}); hello.ok()) {
    const auto fields = ElementsOf(**hello);
    for (std::size_t i = 0; i + 1 < fields.size(); i += 2) {
      if (TextOf(*fields[i]) == "mode") return TextOf(*fields[i + 1]) == "standalone";
    }
  }
  const absl::StatusOr<Reply> info = RunAt(address, {"INFO", "cluster"});
  return info.ok() && TextOf(**info).find("cluster_enabled:0") != std::string_view::npos;
}

absl::StatusOr<Reply> Client::Exchange(const Address& address, const Command& command, bool asking) {
  absl::StatusOr<std::unique_ptr<Connection>> connection = TakeIdleConnection(address);
  if (!connection.ok()) return connection.status();
  const auto send = [&] {
    absl::StatusOr<Reply> asked = asking ? (*connection)->Send({"ASKING"}) : Reply(nullptr, freeReplyObject);
    return asked.ok() ? (*connection)->Send(command) : std::move(asked);
  };
  absl::StatusOr<Reply> reply = *connection ? send() : absl::UnavailableError("");
  // The server may have closed an idle connection long ago and be well now, so try a new one. A timeout is not retried.
  if (absl::IsUnavailable(reply.status())) {
    connection = Connection::Open(address, url_.login, options_.timeout);
    reply = connection.ok() ? send() : connection.status();
  }
  RecordOutcome(address, reply.status(), reply.ok() ? *std::move(connection) : nullptr);
  return reply;
}

/// Returns null if no connection is idle, and the server's last failure while it is being left alone.
absl::StatusOr<std::unique_ptr<Connection>> Client::TakeIdleConnection(const Address& address) {
  const Locked lock(mutex_);
  // A forked child must not read its parent's replies.
  if (std::exchange(process_, getpid()) != getpid()) servers_.clear();
  ServerState& server = servers_[address];
  if (!server.failure.ok()) {
    const Duration now = Clock().Now();
    if (now < server.retry_at) return server.failure;
    server.retry_at = now + options_.timeout;  // Only this thread retries; the others go on failing at once.
  }
  if (server.idle.empty()) return nullptr;
  std::unique_ptr<Connection> connection = std::move(server.idle.back());
  server.idle.pop_back();
  return connection;
}

void Client::RecordOutcome(const Address& address, const absl::Status& outcome,
                           std::unique_ptr<Connection> connection) {
  const Locked lock(mutex_);
  ServerState& server = servers_[address];
  // An oversized value is no fault of the server's, and the write that replaces it must get through.
  if (outcome.ok() || absl::IsDataLoss(outcome)) {
    server.failure = absl::OkStatus();
    server.retry_delay = {};
    if (connection && server.idle.size() < kMostIdleConnections) server.idle.push_back(std::move(connection));
    return;
  }
  server.idle.clear();
  server.failure = outcome;
  server.retry_delay = std::min(std::max(2 * server.retry_delay, options_.retry_delay), options_.max_retry_delay);
  server.retry_at = Clock().Now() + server.retry_delay;
}

absl::StatusOr<Reply> Client::ErrorsAsStatus(absl::StatusOr<Reply> reply) const {
  if (!reply.ok()) return absl::Status(reply.status().code(), absl::StrCat(Location(), ": ", reply.status().message()));
  if ((*reply)->type != REDIS_REPLY_ERROR) return reply;
  constexpr std::size_t kLongestMessage = 200;
  return absl::FailedPreconditionError(
      absl::StrCat(Location(), ": ", std::string(TextOf(**reply).substr(0, kLongestMessage))));
}

}  // namespace hotforge::redis

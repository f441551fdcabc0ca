#include "client.hpp"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <unistd.h>

#include <boost/crc.hpp>
#include <optional>
#include <span>

namespace hotforge::redis {
namespace {

using detail::Locked;

constexpr int kMostRedirects = 5;
constexpr std::size_t kMostIdleConnections = 8;

/// Returns the key's cluster slot. Hash tags need no handling, since `RedisStore::Create` refuses braces in a prefix.
unsigned SlotOf(const std::string& key) {
  boost::crc_optimal<16, 0x1021, 0, 0, false, false> crc;
  crc.process_bytes(key.data(), key.size());
  return crc.checksum() % 16384U;
}

/// Parses `host:port` from a reply. An empty host stands for the host of the reply's sender.
std::optional<Address> ParseAddress(absl::string_view text, const Address& sender) {
  const std::size_t colon = text.rfind(':');
  Address address{colon == 0 ? sender.host : std::string(text.substr(0, colon))};
  if (colon == absl::string_view::npos || !absl::SimpleAtoi(text.substr(colon + 1), &address.port)) return std::nullopt;
  return address;
}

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
    const std::vector<absl::string_view> words = absl::StrSplit((*reply)->str, ' ');
    asking = words[0] == "ASK";
    const auto next =
        words.size() == 3 && (asking || words[0] == "MOVED") ? ParseAddress(words[2], address) : std::nullopt;
    if (!next) return ErrorsAsStatus(std::move(reply));
    address = *next;
    if (!asking) moved_slots_[slot] = address;
  }
}

absl::StatusOr<Reply> Client::RunAt(const Address& address, const Command& command) {
  return ErrorsAsStatus(Exchange(address, command, false));
}

absl::StatusOr<std::vector<Address>> Client::Primaries() {
  absl::StatusOr<Reply> reply = Exchange(url_.address, {"CLUSTER", "SLOTS"}, false);
  if (!reply.ok()) return ErrorsAsStatus(std::move(reply)).status();
  if ((*reply)->type != REDIS_REPLY_ARRAY) return std::vector{url_.address};  // No cluster.
  std::vector<Address> primaries;
  for (const redisReply* range : std::span((*reply)->element, (*reply)->elements)) {
    if (range->elements < 3 || range->element[2]->elements < 2) continue;
    const redisReply& node = *range->element[2];
    const std::string_view host = TextOf(*node.element[0]);
    const Address address{host.empty() ? url_.address.host : std::string(host),
                          static_cast<int>(node.element[1]->integer)};
    if (std::find(primaries.begin(), primaries.end(), address) == primaries.end()) primaries.push_back(address);
  }
  return primaries;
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

#pragma once

#include <absl/status/statusor.h>
#include <hiredis/hiredis.h>

#include <array>
#include <hotforge/clock.hpp>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "url.hpp"

namespace hotforge::redis {

using Command = std::vector<std::string_view>;
using Reply = std::unique_ptr<redisReply, void (*)(void*)>;

inline std::string_view TextOf(const redisReply& reply) { return {reply.str, reply.str != nullptr ? reply.len : 0}; }

/// Returns the elements of an array, and none for any other reply.
inline std::span<redisReply* const> ElementsOf(const redisReply& reply) { return {reply.element, reply.elements}; }

/// Says whether this is an error reply whose text begins with `start`.
inline bool IsError(const redisReply& reply, std::string_view start = "") {
  return reply.type == REDIS_REPLY_ERROR && TextOf(reply).starts_with(start);
}

/// A logged-in connection to one server, on which every command ends within the timeout. One thread at a time may use
/// it, and it must be discarded once `Send` has failed.
///
/// hiredis connects, formats and parses, but the reading and writing is done here: its own writes can raise SIGPIPE,
/// and its timeouts apply to each system call, so a server that trickles would never reach them.
class Connection {
 public:
  static absl::StatusOr<std::unique_ptr<Connection>> Open(const Address& address, const Login& login, Duration timeout);

  /// Returns the server's reply, even if that is an error reply. Fails with DeadlineExceeded after the timeout.
  absl::StatusOr<Reply> Send(const Command& command);

 private:
  using Context = std::unique_ptr<redisContext, void (*)(redisContext*)>;
  using Deadline = std::chrono::steady_clock::time_point;

  Connection(Context context, Duration timeout) : context_(std::move(context)), timeout_(timeout) {}

  absl::Status LogIn(const Login& login);
  absl::Status AwaitSocket(short event, Deadline deadline) const;
  absl::Status Write(const Command& command, Deadline deadline) const;
  absl::StatusOr<Reply> Read(Deadline deadline);

  Context context_;
  Duration timeout_;
  std::array<char, 16384> buffer_{};  // For `Read`. A connection is on the heap, and the caller's stack may be small.
};

}  // namespace hotforge::redis

#pragma once

#include <absl/status/statusor.h>
#include <hiredis/hiredis.h>

#include <array>
#include <chrono>
#include <hotforge/clock.hpp>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tls_context.hpp"
#include "transport.hpp"
#include "url.hpp"

namespace hotforge::redis {

using Command = std::vector<std::string_view>;
using Reply = std::unique_ptr<redisReply, void (*)(void*)>;

/// Says how a command is to be sent.
struct Manner {
  /// Follows a cluster's `ASK` redirect.
  bool asking = false;
  /// Keeps the server from counting the command as a use of its key. A server that cannot do so refuses the command.
  bool no_touch = false;
  /// Tries even a server that is being left alone, because other processes wait for this command.
  bool urgent = false;
};

/// Writes a time as a command's argument.
inline std::string Milliseconds(Duration time) {
  return std::to_string(std::chrono::ceil<std::chrono::milliseconds>(time).count());
}

inline std::string_view TextOf(const redisReply& reply) { return {reply.str, reply.str != nullptr ? reply.len : 0}; }

/// Returns the elements of an array, and none for any other reply.
inline std::span<redisReply* const> ElementsOf(const redisReply& reply) { return {reply.element, reply.elements}; }

/// Says whether this is an error reply whose text begins with `start`.
inline bool IsError(const redisReply& reply, std::string_view start = "") {
  return reply.type == REDIS_REPLY_ERROR && TextOf(reply).starts_with(start);
}

/// A logged-in connection to one server, on which every command ends within the timeout. One thread at a time may use
/// it, and it must be discarded once `Run` has failed.
///
/// hiredis only formats and parses. Its own writes can raise SIGPIPE, its timeouts apply to each system call, so that a
/// server that trickles would never reach them, and not every build of it has TLS.
class Connection {
 public:
  /// Connects to `address`, which is the URL's or that of another node of its cluster. With TLS, the login is sent only
  /// after the server has been verified.
  static absl::StatusOr<std::unique_ptr<Connection>> Open(const Address& address, const Url& url, const TlsContext& tls,
                                                          Duration timeout);

  /// Returns the server's reply, even if that refuses the command. Fails if the server turns the connection away, and
  /// with DeadlineExceeded after the timeout.
  absl::StatusOr<Reply> Run(const Command& command, Manner manner);

 private:
  Connection(std::unique_ptr<Transport> transport, Duration timeout)
      : transport_(std::move(transport)), timeout_(timeout) {}

  absl::Status LogIn(const Login& login);
  absl::StatusOr<Reply> Send(const Command& command);
  absl::Status Write(const Command& command, Deadline deadline);
  absl::StatusOr<Reply> Read(Deadline deadline);

  std::unique_ptr<Transport> transport_;
  std::unique_ptr<redisReader, void (*)(redisReader*)> reader_{redisReaderCreate(), redisReaderFree};
  Duration timeout_;
  bool has_answered_ = false;
  bool no_touch_ = false;
  std::array<char, 16384> buffer_{};  // For `Read`. A connection is on the heap, and the caller's stack may be small.
};

}  // namespace hotforge::redis

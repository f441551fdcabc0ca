#include "error_replies.hpp"

#include <array>
#include <string>
#include <string_view>

#include "connection.hpp"

namespace hotforge::redis {
namespace {

/// How one kind of error reply starts, and the status that stands for it.
struct Rejection {
  std::string_view start;
  absl::StatusCode code;
  const char* message;
};

constexpr std::array kRejections{
    Rejection{"ERR max number of clients", absl::StatusCode::kUnavailable,
              "max number of clients reached; raise the server's maxclients"},
    Rejection{"LOADING ", absl::StatusCode::kUnavailable, "the server is still LOADING its data"},
    Rejection{"BUSY ", absl::StatusCode::kUnavailable, "the server is BUSY with a script or a module's command"},
    Rejection{"ERR Protocol error: invalid bulk length", absl::StatusCode::kUnavailable,
              "the record is too large for the server; raise its proto-max-bulk-len"},
    Rejection{"DENIED ", absl::StatusCode::kPermissionDenied,
              "the server is in protected mode; give it a password, and put that in the URL"},
    Rejection{"NOAUTH ", absl::StatusCode::kPermissionDenied, "the server answered NOAUTH; put a password in the URL"},
    Rejection{"ERR AUTH <password> called without", absl::StatusCode::kPermissionDenied,
              "the server's default user has no password; name a user in the URL, or take the password out"},
};

}  // namespace

absl::Status CheckForRejection(const redisReply& reply) {
  for (const Rejection& rejection : kRejections) {
    if (IsError(reply, rejection.start)) return {rejection.code, rejection.message};
  }
  return absl::OkStatus();
}

absl::Status StatusOfErrorReply(const redisReply& reply) {
  constexpr std::size_t kLongestMessage = 200;
  std::string message(TextOf(reply).substr(0, kLongestMessage));
  if (IsError(reply, "NOPERM ")) message += "; docs/redis.md lists the permissions that are needed";
  if (IsError(reply, "OOM ")) message += " Give the server a maxmemory-policy that evicts, such as allkeys-lru";
  return absl::FailedPreconditionError(message);
}

bool IsRefusalByReplica(const redisReply& reply) { return IsError(reply, "READONLY") || IsError(reply, "MASTERDOWN"); }

}  // namespace hotforge::redis

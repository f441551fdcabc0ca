#pragma once

#include <absl/status/status.h>
#include <hiredis/hiredis.h>

// What a server's error replies mean. Some turn the client away whatever it asks, and the others refuse one command.
namespace hotforge::redis {

/// Returns an error if `reply` says that the server will run no command for this connection, as when it is full or
/// still loading. The message quotes nothing, so it is safe for a reply to AUTH, which can repeat the password.
absl::Status CheckForRejection(const redisReply& reply);

/// Turns any error reply into a FailedPrecondition status that quotes it.
absl::Status StatusOfErrorReply(const redisReply& reply);

/// Says whether the server refused a command because it is a replica.
bool IsRefusalByReplica(const redisReply& reply);

}  // namespace hotforge::redis

#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <cstddef>
#include <string>
#include <string_view>

// These functions pass whole messages over a socket. Each message follows its length, which takes 8 bytes. If the other
// side has gone they fail with `Unavailable`, and raise no signal. One thread may use a socket at a time.
namespace hotforge::child {

/// Waits until the socket may be ready for these `poll` events. An error ends the transfer.
using AwaitSocket = absl::FunctionRef<absl::Status(short events)>;

absl::Status SendMessage(int socket, std::string_view message, AwaitSocket await);

/// A message of more than `most_bytes` is a `DataLoss` error.
absl::StatusOr<std::string> ReceiveMessage(int socket, std::size_t most_bytes, AwaitSocket await);

}  // namespace hotforge::child

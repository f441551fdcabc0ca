#include "channel.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <concepts>
#include <cstdint>

namespace hotforge::child {
namespace {

/// Calls `step(done)`, which returns what `send` or `recv` does, until `size` bytes are done.
absl::Status Transfer(std::size_t size, short events, AwaitSocket await, std::invocable<std::size_t> auto step) {
  for (std::size_t done = 0; done < size;) {
    const ssize_t more = step(done);
    if (more > 0) {
      done += static_cast<std::size_t>(more);
    } else if (more == 0 || (errno != EAGAIN && errno != EINTR)) {
      return absl::UnavailableError("the other process has gone");
    } else if (absl::Status status = await(events); !status.ok()) {
      return status;
    }
  }
  return absl::OkStatus();
}

absl::Status Send(int socket, const char* bytes, std::size_t size, AwaitSocket await) {
  return Transfer(size, POLLOUT, await, [=](std::size_t done) {
    return send(socket, bytes + done, size - done, MSG_DONTWAIT | MSG_NOSIGNAL);
  });
}

absl::Status Receive(int socket, char* bytes, std::size_t size, AwaitSocket await) {
  return Transfer(size, POLLIN, await,
                  [=](std::size_t done) { return recv(socket, bytes + done, size - done, MSG_DONTWAIT); });
}

}  // namespace

absl::Status SendMessage(int socket, std::string_view message, AwaitSocket await) {
  const std::uint64_t size = message.size();
  const absl::Status status = Send(socket, reinterpret_cast<const char*>(&size), sizeof size, await);
  return status.ok() ? Send(socket, message.data(), message.size(), await) : status;
}

absl::StatusOr<std::string> ReceiveMessage(int socket, std::size_t most_bytes, AwaitSocket await) {
  std::uint64_t size = 0;
  if (absl::Status status = Receive(socket, reinterpret_cast<char*>(&size), sizeof size, await); !status.ok())
    return status;
  if (size > most_bytes) return absl::DataLossError("the message is too long");
  std::string message(size, '\0');
  if (absl::Status status = Receive(socket, message.data(), size, await); !status.ok()) return status;
  return message;
}

}  // namespace hotforge::child

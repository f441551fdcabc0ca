#include "socket.hpp"

#include <absl/strings/str_cat.h>
#include <absl/time/time.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <hotforge/detail/host/cancellation.hpp>
#include <string>
#include <system_error>

namespace hotforge::redis {
namespace {

absl::Status SystemError(int error) { return absl::UnavailableError(std::generic_category().message(error)); }

bool ShouldRetryCall() { return errno == EAGAIN || errno == EINTR; }

std::pair<dev_t, ino_t> FileOf(int descriptor) {
  struct stat status{};
  fstat(descriptor, &status);
  return {status.st_dev, status.st_ino};
}

/// Has the kernel probe an idle connection. That keeps a firewall or NAT from forgetting it, and if one has, the next
/// command fails at once instead of waiting for its timeout.
void KeepAlive(int descriptor) {
  const auto set = [descriptor](int level, int name, int value) {
    setsockopt(descriptor, level, name, &value, sizeof value);
  };
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set(IPPROTO_TCP, TCP_KEEPCNT, 3);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Socket>> Socket::Connect(const Address& address, Duration timeout) {
  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &wanted, &found)) {
    return absl::UnavailableError(absl::StrCat("cannot connect: ", gai_strerror(error)));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  const Deadline deadline = std::chrono::steady_clock::now() + timeout;
  absl::Status first_failure;
  // IPv4 comes first, since a server often listens only there, and a dead route for IPv6 would use up the timeout.
  for (const bool ipv4 : {true, false}) {
    for (const addrinfo* target = found; target != nullptr; target = target->ai_next) {
      if ((target->ai_family == AF_INET) != ipv4) continue;
      std::unique_ptr<Socket> attempt(new Socket());
      const absl::Status status = attempt->Open(*target, deadline);
      if (status.ok()) return attempt;
      first_failure.Update(status);
    }
  }
  return absl::UnavailableError(absl::StrCat("cannot connect: ", first_failure.message()));
}

// A pooled connection is closed by whichever destructor drops the client last, outside any store operation. A forked
// child may have closed all that it inherited, as a daemon does, and the descriptor may be the host's by now.
Socket::~Socket() {
  const detail::DeferCancellation defer_cancellation;
  if (descriptor_ >= 0 && FileOf(descriptor_) == file_) close(descriptor_);
}

absl::Status Socket::Open(const addrinfo& target, Deadline deadline) {
  descriptor_ = socket(target.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, target.ai_protocol);
  if (descriptor_ < 0) return SystemError(errno);
  file_ = FileOf(descriptor_);
  KeepAlive(descriptor_);
  const int on = 1;
  setsockopt(descriptor_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  if (connect(descriptor_, target.ai_addr, target.ai_addrlen) == 0) return absl::OkStatus();
  if (errno != EINPROGRESS && errno != EINTR) return SystemError(errno);
  if (absl::Status status = Await(POLLOUT, deadline); !status.ok()) return status;
  int error = 0;
  socklen_t size = sizeof error;
  if (getsockopt(descriptor_, SOL_SOCKET, SO_ERROR, &error, &size) != 0) return SystemError(errno);
  return error == 0 ? absl::OkStatus() : SystemError(error);
}

absl::Status Socket::Await(short event, Deadline deadline) const {
  for (;;) {
    const timespec left = absl::ToTimespec(absl::FromChrono(deadline - std::chrono::steady_clock::now()));
    pollfd watched{descriptor_, event, 0};
    const int ready = left.tv_sec < 0 ? 0 : ppoll(&watched, 1, &left, nullptr);
    if (ready > 0) return absl::OkStatus();
    if (ready == 0) return absl::DeadlineExceededError("timed out");
    if (!ShouldRetryCall()) return SystemError(errno);
  }
}

absl::Status Socket::Write(std::string_view bytes, Deadline deadline) {
  while (!bytes.empty()) {
    if (absl::Status status = Await(POLLOUT, deadline); !status.ok()) return status;
    const ssize_t sent = send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && !ShouldRetryCall()) return SystemError(errno);
    if (sent > 0) bytes.remove_prefix(static_cast<std::size_t>(sent));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::size_t> Socket::Read(std::span<char> buffer, Deadline deadline) {
  for (;;) {
    if (absl::Status status = Await(POLLIN, deadline); !status.ok()) return status;
    const ssize_t count = recv(descriptor_, buffer.data(), buffer.size(), 0);
    if (count > 0) return static_cast<std::size_t>(count);
    if (count == 0) return absl::UnavailableError("the server closed the connection");
    if (!ShouldRetryCall()) return SystemError(errno);
  }
}

std::string_view Socket::AdviceIfNeverAnswered() const {
  return "if this port expects TLS, start the URL with rediss://";
}

}  // namespace hotforge::redis

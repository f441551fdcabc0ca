#include "connection.hpp"

#include <absl/strings/str_cat.h>
#include <absl/time/time.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <hotforge/detail/base/cancellation.hpp>
#include <hotforge/store/byte_store.hpp>
#include <system_error>

namespace hotforge::redis {
namespace {

absl::Status SocketError() { return absl::UnavailableError(std::generic_category().message(errno)); }

bool ShouldRetryCall() { return errno == EAGAIN || errno == EINTR; }

/// A pooled connection is closed by whichever destructor drops the client last, outside any store operation.
void CloseAndFree(redisContext* context) {
  const detail::DeferCancellation defer_cancellation;
  redisFree(context);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Connection>> Connection::Open(const Address& address, const Login& login,
                                                             Duration timeout) {
  Context context(
      redisConnectWithTimeout(address.host.c_str(), address.port, absl::ToTimeval(absl::FromChrono(timeout))),
      CloseAndFree);
  if (!context || context->err != 0) {
    return absl::UnavailableError(absl::StrCat("cannot connect: ", context ? context->errstr : "out of memory"));
  }
  fcntl(context->fd, F_SETFD, FD_CLOEXEC);
  std::unique_ptr<Connection> connection(new Connection(std::move(context), timeout));
  if (absl::Status status = connection->LogIn(login); !status.ok()) return status;
  return connection;
}

absl::Status Connection::LogIn(const Login& login) {
  const std::string database = std::to_string(login.database);
  std::vector<Command> commands;
  if (!login.user.empty()) commands.push_back({"AUTH", login.user, login.password});
  if (login.user.empty() && !login.password.empty()) commands.push_back({"AUTH", login.password});
  if (login.database != 0) commands.push_back({"SELECT", database});
  for (const Command& command : commands) {
    const absl::StatusOr<Reply> reply = Send(command);
    if (!reply.ok()) return reply.status();
    if ((*reply)->type != REDIS_REPLY_ERROR) continue;
    // A server's answer to AUTH can quote the password.
    return absl::PermissionDeniedError(command[0] == "AUTH" ? "the server refused the user or password"
                                                            : (*reply)->str);
  }
  return absl::OkStatus();
}

absl::StatusOr<Reply> Connection::Send(const Command& command) {
  const Deadline deadline = std::chrono::steady_clock::now() + timeout_;
  if (absl::Status status = Write(command, deadline); !status.ok()) return status;
  return Read(deadline);
}

absl::Status Connection::AwaitSocket(short event, Deadline deadline) const {
  const timespec left = absl::ToTimespec(absl::FromChrono(deadline - std::chrono::steady_clock::now()));
  pollfd watched{context_->fd, event, 0};
  if (left.tv_sec < 0 || ppoll(&watched, 1, &left, nullptr) == 0) return absl::DeadlineExceededError("timed out");
  return absl::OkStatus();
}

absl::Status Connection::Write(const Command& command, Deadline deadline) const {
  std::vector<const char*> words;
  std::vector<std::size_t> sizes;
  for (const std::string_view word : command) {
    words.push_back(word.empty() ? "" : word.data());
    sizes.push_back(word.size());
  }
  char* formatted = nullptr;
  const auto size = redisFormatCommandArgv(&formatted, static_cast<int>(words.size()), words.data(), sizes.data());
  if (size < 0) return absl::ResourceExhaustedError("out of memory");
  const std::unique_ptr<char, void (*)(char*)> owner(formatted, redisFreeCommand);
  for (std::string_view rest(formatted, static_cast<std::size_t>(size)); !rest.empty();) {
    if (absl::Status status = AwaitSocket(POLLOUT, deadline); !status.ok()) return status;
    const ssize_t sent = send(context_->fd, rest.data(), rest.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0 && !ShouldRetryCall()) return SocketError();
    if (sent > 0) rest.remove_prefix(static_cast<std::size_t>(sent));
  }
  return absl::OkStatus();
}

absl::StatusOr<Reply> Connection::Read(Deadline deadline) {
  for (std::size_t total = 0; total <= kMaxRecordBytes + buffer_.size();) {
    if (absl::Status status = AwaitSocket(POLLIN, deadline); !status.ok()) return status;
    const ssize_t count = recv(context_->fd, buffer_.data(), buffer_.size(), MSG_DONTWAIT);
    if (count == 0) return absl::UnavailableError("the server closed the connection");
    if (count < 0 && !ShouldRetryCall()) return SocketError();
    if (count < 0) continue;
    total += static_cast<std::size_t>(count);
    void* reply = nullptr;
    if (redisReaderFeed(context_->reader, buffer_.data(), static_cast<std::size_t>(count)) != REDIS_OK ||
        redisReaderGetReply(context_->reader, &reply) != REDIS_OK) {
      return absl::UnavailableError("the server does not speak Redis's protocol");
    }
    if (reply != nullptr) return Reply(static_cast<redisReply*>(reply), freeReplyObject);
  }
  return absl::DataLossError("a reply is larger than 256 MiB");
}

}  // namespace hotforge::redis

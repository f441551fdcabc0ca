#include "connection.hpp"

#include <absl/strings/str_cat.h>

#include <hotforge/store/byte_store.hpp>
#include <string>

#include "error_replies.hpp"
#include "socket.hpp"
#include "tls_session.hpp"

namespace hotforge::redis {

absl::StatusOr<std::unique_ptr<Connection>> Connection::Open(const Address& address, const Url& url,
                                                             const TlsContext& tls, Duration timeout) {
  absl::StatusOr<std::unique_ptr<Transport>> transport = Socket::Connect(address, timeout);
  if (transport.ok() && url.tls) {
    transport = TlsSession::Start(*std::move(transport), tls, ServerNames(url.address.host, address.host),
                                  std::chrono::steady_clock::now() + timeout);
  }
  if (!transport.ok()) return transport.status();
  std::unique_ptr<Connection> connection(new Connection(*std::move(transport), timeout));
  if (!connection->reader_) return absl::ResourceExhaustedError("out of memory");
  if (absl::Status status = connection->LogIn(url.login); !status.ok()) return status;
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
    if (!IsError(**reply)) continue;
    // A server's answer to AUTH can quote the password.
    if (command[0] == "AUTH") return absl::PermissionDeniedError("the server refused the user or password");
    return absl::PermissionDeniedError(StatusOfErrorReply(**reply).message());
  }
  return absl::OkStatus();
}

absl::StatusOr<Reply> Connection::Run(const Command& command, Manner manner) {
  if (manner.no_touch != no_touch_) {
    absl::StatusOr<Reply> reply = Send({"CLIENT", "NO-TOUCH", manner.no_touch ? "ON" : "OFF"});
    if (!reply.ok() || (manner.no_touch && IsError(**reply))) return reply;
    no_touch_ = manner.no_touch;
  }
  if (manner.asking) {
    if (absl::StatusOr<Reply> reply = Send({"ASKING"}); !reply.ok() || IsError(**reply)) return reply;
  }
  return Send(command);
}

absl::StatusOr<Reply> Connection::Send(const Command& command) {
  const Deadline deadline = std::chrono::steady_clock::now() + timeout_;
  const absl::Status written = Write(command, deadline);
  // A server that closes the connection during a write may have said why.
  absl::StatusOr<Reply> reply = written.ok() || absl::IsUnavailable(written) ? Read(deadline) : written;
  if (absl::Status status = reply.ok() ? CheckForRejection(**reply) : absl::OkStatus(); !status.ok()) return status;
  if (!written.ok()) reply = written;
  has_answered_ |= reply.ok();
  // A server that refuses this kind of connection cannot say so in a reply.
  const bool maybe_refused = absl::IsUnavailable(reply.status()) || absl::IsDeadlineExceeded(reply.status());
  if (has_answered_ || !maybe_refused) return reply;
  const std::string advice(transport_->AdviceIfNeverAnswered());
  return absl::Status(reply.status().code(),
                      absl::StrCat(reply.status().message(), advice.empty() ? "" : "; ", advice));
}

absl::Status Connection::Write(const Command& command, Deadline deadline) {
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
  return transport_->Write({formatted, static_cast<std::size_t>(size)}, deadline);
}

absl::StatusOr<Reply> Connection::Read(Deadline deadline) {
  for (std::size_t total = 0; total <= kMaxRecordBytes + buffer_.size();) {
    const absl::StatusOr<std::size_t> count = transport_->Read(buffer_, deadline);
    if (!count.ok()) return count.status();
    total += *count;
    void* reply = nullptr;
    if (redisReaderFeed(reader_.get(), buffer_.data(), *count) != REDIS_OK ||
        redisReaderGetReply(reader_.get(), &reply) != REDIS_OK) {
      return absl::UnavailableError("the server does not speak Redis's protocol");
    }
    if (reply != nullptr) return Reply(static_cast<redisReply*>(reply), freeReplyObject);
  }
  return absl::DataLossError("a reply is larger than 256 MiB");
}

}  // namespace hotforge::redis

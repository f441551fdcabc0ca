#pragma once

#include <absl/functional/function_ref.h>

#include <array>
#include <memory>
#include <string>
#include <utility>

#include "server_names.hpp"
#include "tls_context.hpp"
#include "transport.hpp"

namespace hotforge::redis {

/// Encrypts the bytes of another transport. It exists only once the server has been verified.
///
/// OpenSSL reads and writes only memory here, and never sees the socket. So it cannot block, raise SIGPIPE, or write on
/// a connection that a forked child shares with its parent. No session is resumed, and none ends with a `close_notify`:
/// Redis's protocol itself shows whether a message is whole.
class TlsSession final : public Transport {
 public:
  /// Shakes hands over `wire`. Fails with Unauthenticated if the server's certificate is refused.
  static absl::StatusOr<std::unique_ptr<Transport>> Start(std::unique_ptr<Transport> wire, const TlsContext& context,
                                                          ServerNames names, Deadline deadline);

  absl::Status Write(std::string_view bytes, Deadline deadline) override;
  absl::StatusOr<std::size_t> Read(std::span<char> buffer, Deadline deadline) override;
  [[nodiscard]] std::string_view AdviceIfNeverAnswered() const override;

 private:
  /// Calls one of OpenSSL's functions that read or write, and returns its result, which is 1 for success.
  using Step = absl::FunctionRef<int()>;

  TlsSession(std::unique_ptr<Transport> wire, ServerNames names) : wire_(std::move(wire)), names_(std::move(names)) {}

  absl::Status SetUp(const TlsContext& context);
  absl::Status ShakeHands(Deadline deadline);
  /// Repeats a step until it succeeds, and carries the bytes that it needs and makes.
  absl::Status Complete(Step step, Deadline deadline);
  /// Gives `received` to OpenSSL, tries the step, and fills `outgoing_`. Returns false if the step needs more input.
  absl::StatusOr<bool> Attempt(Step step, std::span<const char> received);
  static int NoteCertificateRequest(SSL* session, void* self);

  std::unique_ptr<Transport> wire_;
  ServerNames names_;
  OpenSslPointer<SSL> session_;
  std::string_view certificate_advice_;  // It is empty unless the server has asked for the client's certificate.
  std::string outgoing_;
  std::array<char, 16384> incoming_{};
};

}  // namespace hotforge::redis

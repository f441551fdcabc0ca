#include "tls_session.hpp"

#include <absl/strings/str_cat.h>
#include <openssl/ssl.h>

namespace hotforge::redis {

absl::StatusOr<std::unique_ptr<Transport>> TlsSession::Start(std::unique_ptr<Transport> wire, const TlsContext& context,
                                                             ServerNames names, Deadline deadline) {
  std::unique_ptr<TlsSession> session(new TlsSession(std::move(wire), std::move(names)));
  if (absl::Status status = session->SetUp(context); !status.ok()) return status;
  if (absl::Status status = session->ShakeHands(deadline); !status.ok()) return status;
  return session;
}

absl::Status TlsSession::SetUp(const TlsContext& context) {
  const OpenSslScope scope;
  if (!scope.status().ok()) return scope.status();
  session_.reset(SSL_new(context.get()));
  SSL* session = session_.get();
  if (session != nullptr) {
    SSL_set_bio(session, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    SSL_set_cert_cb(session, NoteCertificateRequest, this);
    if (SSL_get_rbio(session) != nullptr && SSL_get_wbio(session) != nullptr && names_.Require(session)) {
      return absl::OkStatus();
    }
  }
  return absl::InternalError(absl::StrCat("cannot start TLS: ", scope.FirstError(), "; check the URL's host"));
}

absl::Status TlsSession::ShakeHands(Deadline deadline) {
  const absl::Status outcome = Complete([&] { return SSL_connect(session_.get()); }, deadline);
  const OpenSslScope scope;
  if (!scope.status().ok()) return scope.status();
  if (absl::Status refusal = names_.Refusal(session_.get()); !refusal.ok()) return refusal;
  if (!outcome.ok()) {
    // Redis takes a handshake for the start of a command, so a port without TLS usually shows as a timeout.
    std::string advice(certificate_advice_);
    if (advice.empty()) {
      advice = "check that this port offers TLS 1.2 or later; one without TLS needs redis://";
      // A full server closes the connection before the handshake, so it cannot say why.
      if (absl::IsUnavailable(outcome)) advice += "; or the server may have reached its max number of clients";
    }
    return {outcome.code(), absl::StrCat("the TLS handshake failed: ", outcome.message(), "; ", advice)};
  }
  // The system's configuration can allow anonymous ciphers, with which nothing is verified.
  if (SSL_get0_peer_certificate(session_.get()) != nullptr) return absl::OkStatus();
  return absl::UnauthenticatedError("the server sent no certificate; give it one, and turn off its anonymous ciphers");
}

absl::Status TlsSession::Write(std::string_view bytes, Deadline deadline) {
  // Small pieces keep a large record from being copied whole, and other threads from waiting for their scopes.
  constexpr std::size_t kPieceBytes = 64 << 10;
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, kPieceBytes);
    std::size_t written = 0;
    const auto write = [&] { return SSL_write_ex(session_.get(), piece.data(), piece.size(), &written); };
    if (absl::Status status = Complete(write, deadline); !status.ok()) return status;
    bytes.remove_prefix(written);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::size_t> TlsSession::Read(std::span<char> buffer, Deadline deadline) {
  std::size_t count = 0;
  const auto read = [&] { return SSL_read_ex(session_.get(), buffer.data(), buffer.size(), &count); };
  if (absl::Status status = Complete(read, deadline); !status.ok()) return status;
  return count;
}

// In TLS 1.3, the client's handshake has ended before the server judges its certificate.
std::string_view TlsSession::AdviceIfNeverAnswered() const { return certificate_advice_; }

absl::Status TlsSession::Complete(Step step, Deadline deadline) {
  for (std::size_t received = 0;;) {
    const absl::StatusOr<bool> done = Attempt(step, std::span(incoming_).first(received));
    absl::Status sent = wire_->Write(outgoing_, deadline);  // After a failure, this tells the server why.
    if (!done.ok()) return done.status();
    if (*done || !sent.ok()) return sent;
    const absl::StatusOr<std::size_t> count = wire_->Read(incoming_, deadline);
    if (!count.ok()) return count.status();
    received = *count;
  }
}

absl::StatusOr<bool> TlsSession::Attempt(Step step, std::span<const char> received) {
  outgoing_.clear();
  const OpenSslScope scope;
  if (!scope.status().ok()) return scope.status();
  SSL* session = session_.get();
  std::size_t count = 0;
  if (!received.empty() && BIO_write_ex(SSL_get_rbio(session), received.data(), received.size(), &count) != 1) {
    return absl::ResourceExhaustedError("out of memory");
  }
  const int error = SSL_get_error(session, step());
  outgoing_.resize(BIO_ctrl_pending(SSL_get_wbio(session)));
  if (!outgoing_.empty()) BIO_read_ex(SSL_get_wbio(session), outgoing_.data(), outgoing_.size(), &count);
  if (error == SSL_ERROR_NONE || error == SSL_ERROR_WANT_READ) return error == SSL_ERROR_NONE;
  return absl::UnavailableError(error == SSL_ERROR_ZERO_RETURN ? "the server closed the connection"
                                                               : scope.FirstError());
}

int TlsSession::NoteCertificateRequest(SSL* session, void* self) {
  static_cast<TlsSession*>(self)->certificate_advice_ =
      SSL_get_certificate(session) == nullptr
          ? "the server asked for a client certificate, so set tls_cert_file and tls_key_file"
          : "check that the server trusts the certificate in tls_cert_file, and that it has not expired";
  return 1;
}

}  // namespace hotforge::redis

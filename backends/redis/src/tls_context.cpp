#include "tls_context.hpp"

#include <absl/strings/str_cat.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <memory>
#include <string>

namespace hotforge::redis {
namespace {

/// A file, and the option that names it.
struct NamedFile {
  const char* option;
  const std::string& path;

  [[nodiscard]] absl::Status Error(const std::string& problem) const {
    return absl::InvalidArgumentError(absl::StrCat("a Redis store's ", option, " '", path, "' ", problem));
  }

  /// Explains why OpenSSL could not load `contents` from the file.
  [[nodiscard]] absl::Status LoadError(const OpenSslScope& scope, const char* contents) const {
    if (ERR_SYSTEM_ERROR(ERR_peek_error())) {
      return Error(absl::StrCat("cannot be read: ", scope.FirstError(), "; check its path and permissions"));
    }
    return Error(absl::StrCat("cannot be used: ", scope.FirstError(), "; give a PEM file that holds ", contents));
  }
};

/// Stands in for OpenSSL's prompt at the terminal. It sets the flag at `asked`, if there is one.
int RefusePassphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* asked) {
  if (asked != nullptr) *static_cast<bool*>(asked) = true;
  return -1;
}

absl::Status LoadAuthorities(const OpenSslScope& scope, SSL_CTX* context, const NamedFile& file) {
  if (!file.path.empty()) {
    if (SSL_CTX_load_verify_file(context, file.path.c_str()) == 1) return absl::OkStatus();
    return file.LoadError(scope, "the authorities' certificates");
  }
  if (SSL_CTX_set_default_verify_paths(context) == 1) return absl::OkStatus();
  return absl::InternalError(
      absl::StrCat("a Redis store cannot load the system's authorities: ", scope.FirstError(), "; set tls_ca_file"));
}

absl::Status LoadClientCertificate(const OpenSslScope& scope, SSL_CTX* context, const NamedFile& certificate,
                                   const NamedFile& key_file) {
  if (SSL_CTX_use_certificate_chain_file(context, certificate.path.c_str()) != 1) {
    return certificate.LoadError(scope, "the client's certificate");
  }
  const std::unique_ptr<BIO, int (*)(BIO*)> input(BIO_new_file(key_file.path.c_str(), "re"), BIO_free);
  bool encrypted = false;
  const std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)> key(
      input ? PEM_read_bio_PrivateKey(input.get(), nullptr, RefusePassphrase, &encrypted) : nullptr, EVP_PKEY_free);
  if (encrypted) return key_file.Error("is encrypted; give a key without a passphrase, which 'openssl pkey' can write");
  if (!key) return key_file.LoadError(scope, "the client's private key");
  // The first call accepts a key of another algorithm than the certificate's.
  if (SSL_CTX_use_PrivateKey(context, key.get()) != 1 || SSL_CTX_check_private_key(context) != 1) {
    return key_file.Error(absl::StrCat("does not match the certificate in '", certificate.path,
                                       "'; give the key for which that certificate was issued"));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<TlsContext> MakeTlsContext(const Url& url, const RedisOptions& options) {
  const NamedFile authorities{"tls_ca_file", options.tls_ca_file};
  const NamedFile certificate{"tls_cert_file", options.tls_cert_file};
  const NamedFile key{"tls_key_file", options.tls_key_file};
  if (!url.tls) {
    for (const NamedFile& file : {authorities, certificate, key}) {
      if (file.path.empty()) continue;
      return file.Error("is for TLS, which the URL does not ask for; start the URL with rediss://, or name no file");
    }
    return TlsContext();
  }
  if (certificate.path.empty() != key.path.empty()) {
    return (key.path.empty() ? certificate : key)
        .Error("is not enough alone; set both tls_cert_file and tls_key_file, which may name the same file");
  }

  TlsContext owner;  // It comes before the scope, since freeing it needs another.
  const OpenSslScope scope;
  if (!scope.status().ok()) return scope.status();
  owner.reset(SSL_CTX_new(TLS_client_method()));
  SSL_CTX* context = owner.get();
  // The system's configuration may ask for a later version already, and that is kept.
  if (context == nullptr || (SSL_CTX_get_min_proto_version(context) < TLS1_2_VERSION &&
                             SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) != 1)) {
    return absl::InternalError(
        absl::StrCat("a Redis store cannot set up TLS: ", scope.FirstError(), "; check OpenSSL's configuration"));
  }
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_default_passwd_cb(context, RefusePassphrase);
  absl::Status status = LoadAuthorities(scope, context, authorities);
  if (status.ok() && !key.path.empty()) status = LoadClientCertificate(scope, context, certificate, key);
  if (!status.ok()) return status;
  return owner;
}

}  // namespace hotforge::redis

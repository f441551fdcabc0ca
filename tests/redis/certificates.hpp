#pragma once

#include <openssl/types.h>

#include <functional>
#include <hotforge/redis/store.hpp>
#include <memory>
#include <string>
#include <vector>

#include "support.hpp"

namespace test {

/// The paths of a certificate and of its key, both in PEM format.
struct CertificateFiles {
  std::string certificate;
  std::string key;
};

/// A new certificate authority, whose files are removed with it. Only the test's own thread may use it.
class Authority {
 public:
  Authority();

  /// Returns the path of the authority's own certificate.
  [[nodiscard]] std::string file() const { return folder_.path() / "authority.pem"; }

  /// Issues a certificate for names such as `DNS:localhost,IP:::1`. With a negative `days_left`, it has expired.
  [[nodiscard]] CertificateFiles Issue(const std::string& names = "DNS:localhost", int days_left = 1) const;

  /// Returns the settings of a server that shows `files`, followed by `more`. It asks for no client certificate, unless
  /// `more` says so.
  [[nodiscard]] std::vector<std::string> ServerSettings(const CertificateFiles& files,
                                                        const std::vector<std::string>& more = {}) const;
  /// Returns `options` for a store that trusts only this authority.
  [[nodiscard]] hotforge::RedisOptions Trusted(hotforge::RedisOptions options = {}) const;

 private:
  TemporaryDirectory folder_;
  std::shared_ptr<EVP_PKEY> key_;
  std::shared_ptr<X509> certificate_;
  mutable long issued_ = 0;
};

/// Writes a new key, which is encrypted if there is a passphrase. The algorithm is `EC` or `ED25519`.
void WriteNewKey(const std::string& path, const char* algorithm, const std::string& passphrase = "");

/// For a `MockServer`: shakes hands as a server that shows `files`, and calls `serve` if that worked.
void AcceptTls(int socket, const CertificateFiles& files, const std::function<void(SSL*)>& serve);

}  // namespace test

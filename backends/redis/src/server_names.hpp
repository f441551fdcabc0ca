#pragma once

#include <absl/status/status.h>
#include <openssl/types.h>

#include <string>

namespace hotforge::redis {

/// Decides which certificates identify one server: those that a trusted authority issued for either of two hosts.
///
/// One is the URL's host, since a managed cluster has one certificate for all nodes, and announces them by their IP
/// addresses. The other is the host by which the node was announced, since a cluster may instead have a certificate for
/// each node. Only a server that was itself verified can announce one. For the URL's own node, the two are the same.
///
/// Call its methods within an `OpenSslScope`.
class ServerNames {
 public:
  ServerNames(std::string url_host, std::string node_host);

  /// Makes the session's handshake verify the server, and sets the name that it asks for. This object must not move or
  /// end while the session is in use. Returns false if OpenSSL refuses a name.
  [[nodiscard]] bool Require(SSL* session);
  /// Explains why the server's certificate was refused. It is OK if the handshake has refused none.
  [[nodiscard]] absl::Status Refusal(const SSL* session) const;

 private:
  static int AlsoAcceptNodeHost(int verified, X509_STORE_CTX* verification);

  std::string url_host_;
  std::string node_host_;
};

}  // namespace hotforge::redis

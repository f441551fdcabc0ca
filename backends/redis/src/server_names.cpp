#include "server_names.hpp"

#include <absl/strings/str_cat.h>
#include <arpa/inet.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <utility>

namespace hotforge::redis {
namespace {

constexpr unsigned kNameFlags = X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS;

bool IsIpAddress(const std::string& host) {
  in6_addr unused{};
  return inet_pton(AF_INET, host.c_str(), &unused) == 1 || inet_pton(AF_INET6, host.c_str(), &unused) == 1;
}

/// A full name may end with a dot, which certificates leave out. An empty name would turn OpenSSL's check off.
std::string WithoutFinalDot(std::string host) {
  if (host.size() > 1 && host.ends_with('.')) host.pop_back();
  return host;
}

bool IsWrongName(long error) {
  return error == X509_V_ERR_HOSTNAME_MISMATCH || error == X509_V_ERR_IP_ADDRESS_MISMATCH;
}

}  // namespace

ServerNames::ServerNames(std::string url_host, std::string node_host)
    : url_host_(WithoutFinalDot(std::move(url_host))), node_host_(WithoutFinalDot(std::move(node_host))) {}

bool ServerNames::Require(SSL* session) {
  SSL_set_verify(session, SSL_VERIFY_PEER, AlsoAcceptNodeHost);
  SSL_set_hostflags(session, kNameFlags);
  X509_VERIFY_PARAM* rules = SSL_get0_param(session);
  const int required = IsIpAddress(url_host_) ? X509_VERIFY_PARAM_set1_ip_asc(rules, url_host_.c_str())
                                              : X509_VERIFY_PARAM_set1_host(rules, url_host_.data(), url_host_.size());
  if (required != 1 || SSL_set_app_data(session, this) != 1) return false;
  // Server Name Indication cannot carry an IP address.
  const std::string& asked_for = IsIpAddress(node_host_) ? url_host_ : node_host_;
  return IsIpAddress(asked_for) || SSL_set_tlsext_host_name(session, asked_for.c_str()) == 1;
}

// OpenSSL can require a name and an IP address, but not one or the other. It goes on to check the rest after this.
int ServerNames::AlsoAcceptNodeHost(int verified, X509_STORE_CTX* verification) {
  if (verified == 1 || !IsWrongName(X509_STORE_CTX_get_error(verification))) return verified;
  const auto* session =
      static_cast<const SSL*>(X509_STORE_CTX_get_ex_data(verification, SSL_get_ex_data_X509_STORE_CTX_idx()));
  const std::string& host = static_cast<const ServerNames*>(SSL_get_app_data(session))->node_host_;
  X509* certificate = X509_STORE_CTX_get0_cert(verification);
  const int match = IsIpAddress(host) ? X509_check_ip_asc(certificate, host.c_str(), 0)
                                      : X509_check_host(certificate, host.data(), host.size(), kNameFlags, nullptr);
  if (match != 1) return 0;
  X509_STORE_CTX_set_error(verification, X509_V_OK);
  return 1;
}

absl::Status ServerNames::Refusal(const SSL* session) const {
  const long error = SSL_get_verify_result(session);
  if (error == X509_V_OK) return absl::OkStatus();
  if (IsWrongName(error)) {
    return absl::UnauthenticatedError(absl::StrCat(
        "the server's certificate is not for ", url_host_, node_host_ == url_host_ ? "" : " or " + node_host_,
        "; put a host that it names in the URL, or give the server a certificate for this one"));
  }
  const bool out_of_date = error == X509_V_ERR_CERT_HAS_EXPIRED || error == X509_V_ERR_CERT_NOT_YET_VALID;
  return absl::UnauthenticatedError(
      absl::StrCat("cannot verify the server's certificate: ", X509_verify_cert_error_string(error),
                   out_of_date ? "; renew it, or correct this machine's clock"
                               : "; check the certificate, and name its root authority's file in tls_ca_file"));
}

}  // namespace hotforge::redis

#include "certificates.hpp"

#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <csignal>

namespace test {
namespace {

std::shared_ptr<EVP_PKEY> NewPrivateKey(const char* algorithm = "EC") {
  return {EVP_PKEY_Q_keygen(nullptr, nullptr, algorithm, "P-256"), EVP_PKEY_free};
}

std::shared_ptr<BIO> NewPemFile(const std::string& path) { return {BIO_new_file(path.c_str(), "w"), BIO_free}; }

void WritePrivateKey(const std::string& path, const EVP_PKEY* key, const std::string& passphrase = "") {
  Require(PEM_write_bio_PrivateKey(NewPemFile(path).get(), key, passphrase.empty() ? nullptr : EVP_aes_128_cbc(),
                                   reinterpret_cast<const unsigned char*>(passphrase.data()),
                                   static_cast<int>(passphrase.size()), nullptr, nullptr) == 1,
          "write a key");
}

/// Returns an unsigned certificate with one extension.
std::shared_ptr<X509> NewCertificate(const std::string& subject, EVP_PKEY* key, int days_left, int extension_id,
                                     const std::string& extension_text) {
  constexpr long kDay = 86400;
  std::shared_ptr<X509> made(X509_new(), X509_free);
  X509_set_version(made.get(), X509_VERSION_3);
  X509_gmtime_adj(X509_getm_notBefore(made.get()), -10 * kDay);
  X509_gmtime_adj(X509_getm_notAfter(made.get()), days_left * kDay);
  X509_set_pubkey(made.get(), key);
  X509_NAME_add_entry_by_txt(X509_get_subject_name(made.get()), "O", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>(subject.c_str()), -1, -1, 0);
  const std::shared_ptr<X509_EXTENSION> extension(
      X509V3_EXT_conf_nid(nullptr, nullptr, extension_id, extension_text.c_str()), X509_EXTENSION_free);
  Require(extension && X509_add_ext(made.get(), extension.get(), -1) == 1, "make a certificate");
  return made;
}

void SignAndWrite(const std::string& path, X509* certificate, long serial, const X509* issuer, EVP_PKEY* issuer_key) {
  ASN1_INTEGER_set(X509_get_serialNumber(certificate), serial);
  X509_set_issuer_name(certificate, X509_get_subject_name(issuer));
  Require(X509_sign(certificate, issuer_key, EVP_sha256()) > 0 &&
              PEM_write_bio_X509(NewPemFile(path).get(), certificate) == 1,
          "write a certificate");
}

}  // namespace

Authority::Authority()
    : key_(NewPrivateKey()),
      certificate_(
          NewCertificate(folder_.path().filename(), key_.get(), 1, NID_basic_constraints, "critical,CA:TRUE")) {
  SignAndWrite(file(), certificate_.get(), ++issued_, certificate_.get(), key_.get());
}

CertificateFiles Authority::Issue(const std::string& names, int days_left) const {
  const std::string stem = folder_.path() / std::to_string(++issued_);
  const CertificateFiles files{stem + ".crt", stem + ".key"};
  const auto key = NewPrivateKey();
  const auto certificate = NewCertificate("holder", key.get(), days_left, NID_subject_alt_name, names);
  SignAndWrite(files.certificate, certificate.get(), issued_, certificate_.get(), key_.get());
  WritePrivateKey(files.key, key.get());
  return files;
}

std::vector<std::string> Authority::ServerSettings(const CertificateFiles& files,
                                                   const std::vector<std::string>& more) const {
  std::vector<std::string> settings{"--tls-cert-file",    files.certificate,
                                    "--tls-key-file",     files.key,
                                    "--tls-ca-cert-file", file(),
                                    "--tls-auth-clients", "no"};
  settings.insert(settings.end(), more.begin(), more.end());
  return settings;
}

hotforge::RedisOptions Authority::Trusted(hotforge::RedisOptions options) const {
  options.tls_ca_file = file();
  return options;
}

void WriteNewKey(const std::string& path, const char* algorithm, const std::string& passphrase) {
  WritePrivateKey(path, NewPrivateKey(algorithm).get(), passphrase);
}

void AcceptTls(int socket, const CertificateFiles& files, const std::function<void(SSL*)>& serve) {
  // OpenSSL's own writes can raise SIGPIPE. It is blocked in the mock's thread alone, so the store's would still show.
  sigset_t broken_pipe;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);

  const std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX_use_certificate_chain_file(context.get(), files.certificate.c_str());
  SSL_CTX_use_PrivateKey_file(context.get(), files.key.c_str(), SSL_FILETYPE_PEM);
  const std::shared_ptr<SSL> session(SSL_new(context.get()), SSL_free);
  SSL_set_fd(session.get(), socket);
  if (SSL_accept(session.get()) == 1) serve(session.get());
}

}  // namespace test

#include <unistd.h>

#include "certificates.hpp"
#include "checks.hpp"

namespace test {
namespace {

/// Returns why a store cannot be made. No connection is attempted.
std::string WhyNoRedisStore(const hotforge::RedisOptions& options, const std::string& scheme = "rediss") {
  const absl::Status status = hotforge::RedisStore::Create(scheme + "://me:hunter2@localhost", options).status();
  CHECK(absl::IsInvalidArgument(status));
  CHECK(status.ToString().find("hunter2") == std::string::npos);
  return std::string(status.message());
}

TEST_CASE("a TLS file that is missing or holds something else is an error that names it") {
  const Authority authority;
  const CertificateFiles own = authority.Issue();
  const TemporaryDirectory folder;
  const std::string absent = folder.path() / "absent";
  const std::string cannot_read =
      " '" + absent + "' cannot be read: No such file or directory; check its path and permissions";
  CHECK(WhyNoRedisStore({.tls_ca_file = absent}) == "a Redis store's tls_ca_file" + cannot_read);
  CHECK(WhyNoRedisStore(authority.Trusted({.tls_cert_file = absent, .tls_key_file = own.key})) ==
        "a Redis store's tls_cert_file" + cannot_read);
  CHECK(WhyNoRedisStore(authority.Trusted({.tls_cert_file = own.certificate, .tls_key_file = absent})) ==
        "a Redis store's tls_key_file" + cannot_read);

  WriteFile(folder.path() / "empty", "");
  WriteFile(folder.path() / "cut", ReadFile(own.certificate).substr(0, 200));
  for (const char* name : {"empty", "cut", "."}) {
    const std::string path = folder.path() / name;
    CHECK_SAYS(WhyNoRedisStore({.tls_ca_file = path}), "tls_ca_file '" + path + "' cannot be");
  }
  CHECK_SAYS(WhyNoRedisStore({.tls_ca_file = own.key}), "give a PEM file that holds the authorities' certificates");
  CHECK_SAYS(WhyNoRedisStore(authority.Trusted({.tls_cert_file = own.key, .tls_key_file = own.key})),
             "give a PEM file that holds the client's certificate");
  CHECK_SAYS(WhyNoRedisStore(authority.Trusted({.tls_cert_file = own.certificate, .tls_key_file = own.certificate})),
             "give a PEM file that holds the client's private key");
}

TEST_CASE("a client's key must match its certificate, and no passphrase is asked for") {
  const Authority authority;
  const CertificateFiles own = authority.Issue();
  const auto options = authority.Trusted({.tls_cert_file = own.certificate, .tls_key_file = own.key});
  for (const char* algorithm : {"EC", "ED25519"}) {
    WriteNewKey(own.key, algorithm);
    CHECK_SAYS(WhyNoRedisStore(options), "does not match the certificate in '" + own.certificate + "'");
  }
  WriteNewKey(own.key, "EC", "open sesame");
  CHECK_SAYS(WhyNoRedisStore(options), "is encrypted; give a key without a passphrase");
  // Without a terminal, OpenSSL would prompt on the standard error stream.
  const ChildResult child = InChild(
      [&] { return setsid() > 0 && !hotforge::RedisStore::Create("rediss://localhost", options).ok() ? 0 : 1; });
  CHECK(child.exit_code == 0);
  CHECK(child.output.empty());
}

TEST_CASE("TLS files need a URL that asks for TLS, and a certificate and a key need each other") {
  CHECK(WhyNoRedisStore({.tls_ca_file = "a"}, "redis") ==
        "a Redis store's tls_ca_file 'a' is for TLS, which the URL does not ask for; start the URL with rediss://, or "
        "name no file");
  CHECK_SAYS(WhyNoRedisStore({.tls_cert_file = "a"}, "redis"), "tls_cert_file 'a' is for TLS");
  CHECK_SAYS(WhyNoRedisStore({.tls_key_file = "a"}, "redis"), "tls_key_file 'a' is for TLS");
  CHECK_SAYS(WhyNoRedisStore({.tls_cert_file = "a"}), "tls_cert_file 'a' is not enough alone; set both");
  CHECK_SAYS(WhyNoRedisStore({.tls_key_file = "a"}), "tls_key_file 'a' is not enough alone; set both");
}

}  // namespace
}  // namespace test

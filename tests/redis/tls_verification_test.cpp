#include <netinet/in.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "../../backends/redis/src/socket.hpp"
#include "../../backends/redis/src/tls_session.hpp"
#include "certificates.hpp"
#include "checks.hpp"
#include "servers.hpp"
#include "values.hpp"

namespace test {
namespace {

bool HasIpv6Loopback() {
  const int probe = socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0);
  sockaddr_in6 address{};
  address.sin6_family = AF_INET6;
  address.sin6_addr = in6addr_loopback;
  const bool bound = bind(probe, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0;
  close(probe);
  return bound;
}

void ShowCertificate(const RedisServer& server, const CertificateFiles& files) {
  REQUIRE(server.Cli({"CONFIG", "SET", "tls-cert-file", files.certificate, "tls-key-file", files.key}) == "OK");
}

/// Tries a store in a child that has one more environment variable, and returns the outcome as text.
std::string TryRedisWith(const char* variable, const std::string& value, const std::string& url,
                         const hotforge::RedisOptions& options = {}) {
  return InChild([&] {
           setenv(variable, value.c_str(), 1);
           return std::fputs(TryRedis(url, options).ToString().c_str(), stderr) < 0 ? 1 : 0;
         })
      .output;
}

/// Shakes hands with a server on loopback as if `name` had led to it. No name but `localhost` leads there on every
/// host.
absl::Status ShakeHandsAs(const std::string& name, const RedisServer& server, const Authority& authority) {
  namespace redis = hotforge::redis;
  const redis::Url url{{"127.0.0.1", std::stoi(server.tls_port())}, {}, true};
  const hotforge::RedisOptions options = authority.Trusted();
  return redis::TlsSession::Start(redis::Socket::Connect(url.address, options.timeout).value(),
                                  redis::MakeTlsContext(url, options).value(), redis::ServerNames(name, name),
                                  std::chrono::steady_clock::now() + options.timeout)
      .status();
}

TEST_CASE("a wildcard in a certificate stands for one whole label") {
  const Authority authority;
  const RedisServer server(authority.ServerSettings(authority.Issue("DNS:*.cache.invalid,DNS:node*.other.invalid")));
  CHECK_OK(ShakeHandsAs("primary.cache.invalid", server, authority));
  CHECK_OK(ShakeHandsAs("primary.cache.invalid.", server, authority));
  for (const std::string name : {"cache.invalid", "a.b.cache.invalid", "node1.other.invalid"})
    CHECK_SAYS(ShakeHandsAs(name, server, authority), "certificate is not for " + name + ";");
}

TEST_CASE("a server's certificate must be for the URL's name or IP address") {
  const Authority authority;
  const RedisServer server(authority.ServerSettings(authority.Issue("DNS:localhost,DNS:127.0.0.1")));
  CHECK_OK(TryRedis(server.TlsUrl("localhost"), authority.Trusted()));
  CHECK_OK(TryRedis(server.TlsUrl("LocalHost"), authority.Trusted()));
  CHECK_SAYS(TryRedis(server.TlsUrl("127.0.0.1"), authority.Trusted()), "certificate is not for 127.0.0.1; put a host");

  ShowCertificate(server, authority.Issue("IP:127.0.0.1,DNS:other.invalid"));
  CHECK_OK(TryRedis(server.TlsUrl("127.0.0.1"), authority.Trusted()));
  CHECK(TryRedis(server.TlsUrl("localhost"), authority.Trusted()) ==
        absl::UnauthenticatedError(server.TlsUrl() +
                                   "/0: the server's certificate is not for localhost; put a host that it names in the "
                                   "URL, or give the server a certificate for this one"));
}

TEST_CASE("an IPv6 address is verified too" * doctest::skip(!HasIpv6Loopback())) {
  const Authority authority;
  const RedisServer server(authority.ServerSettings(authority.Issue("IP:::1"), {"--bind", "127.0.0.1", "::1"}));
  CHECK_OK(TryRedis(server.TlsUrl("[::1]"), authority.Trusted()));
  CHECK_OK(TryRedis(server.TlsUrl("[0:0:0:0:0:0:0:1]"), authority.Trusted()));
  ShowCertificate(server, authority.Issue("IP:::2,IP:127.0.0.1,DNS:localhost"));
  CHECK_SAYS(TryRedis(server.TlsUrl("[::1]"), authority.Trusted()), "certificate is not for ::1;");
}

TEST_CASE("a server with a wrong name, an unknown authority or an expired certificate never gets the password") {
  const Authority authority;
  const Authority stranger;
  const RedisServer server(
      authority.ServerSettings(authority.Issue(), {"--user", "me", "on", ">hunter2", "~*", "+@all"}));
  const std::string url = server.TlsUrl("me:hunter2@localhost");
  REQUIRE(TryRedis(url, authority.Trusted()).ok());
  REQUIRE(server.Cli({"INFO", "commandstats"}).find("cmdstat_auth:calls=1,") != std::string::npos);

  const std::vector<std::pair<CertificateFiles, std::string>> cases{
      {authority.Issue("DNS:other.invalid"), "is not for localhost"},
      {stranger.Issue(), "unable to get local issuer certificate; check the certificate, and name its root"},
      {authority.Issue("DNS:localhost", -1), "certificate has expired; renew it"}};
  for (const auto& refused : cases) {
    ShowCertificate(server, refused.first);
    const absl::Status status = TryRedis(url, authority.Trusted());
    CHECK(absl::IsUnauthenticated(status));
    CHECK_SAYS(status, refused.second);
    CHECK(status.ToString().find("hunter2") == std::string::npos);
  }
  CHECK_SAYS(server.Cli({"INFO", "commandstats"}), "cmdstat_auth:calls=1,");
}

TEST_CASE("the system's authorities are trusted, unless a file of others is named") {
  const Authority authority;
  const Authority stranger;
  const RedisServer server(authority.ServerSettings(authority.Issue()));
  CHECK_SAYS(TryRedis(server.TlsUrl()), "cannot verify the server's certificate");
  CHECK(TryRedisWith("SSL_CERT_FILE", authority.file(), server.TlsUrl()) == "OK");
  CHECK_SAYS(TryRedisWith("SSL_CERT_FILE", authority.file(), server.TlsUrl(), stranger.Trusted()), "cannot verify");

  // In a directory, OpenSSL finds a certificate by the hash of its subject.
  const TemporaryDirectory folder;
  const std::shared_ptr<BIO> input(BIO_new_file(authority.file().c_str(), "r"), BIO_free);
  const std::shared_ptr<X509> root(PEM_read_bio_X509(input.get(), nullptr, nullptr, nullptr), X509_free);
  std::array<char, 32> name{};
  std::snprintf(name.data(), name.size(), "%08lx.0", X509_subject_name_hash(root.get()));
  WriteFile(folder.path() / name.data(), ReadFile(authority.file()));
  CHECK(TryRedisWith("SSL_CERT_DIR", folder.path(), server.TlsUrl()) == "OK");

  WriteFile(folder.path() / "both", ReadFile(stranger.file()) + ReadFile(authority.file()));
  CHECK_OK(TryRedis(server.TlsUrl(), {.tls_ca_file = folder.path() / "both"}));
}

TEST_CASE("the handshake asks for a server by its name, and never by an IP address") {
  const Authority authority;
  const CertificateFiles files = authority.Issue("DNS:localhost,IP:127.0.0.1");
  std::vector<std::string> asked_for;
  {
    const MockServer server([&](int socket) {
      AcceptTls(socket, files, [&](SSL* session) {
        const char* name = SSL_get_servername(session, TLSEXT_NAMETYPE_host_name);
        asked_for.emplace_back(name != nullptr ? name : "none");
      });
    });
    for (const char* host : {"localhost", "127.0.0.1"})
      CHECK_FALSE(TryRedis(server.TlsUrl(host), authority.Trusted()).ok());
  }
  CHECK(asked_for == std::vector<std::string>{"localhost", "none"});
}

TEST_CASE("a server that wants a client certificate gets one, or the error says what is wrong with it") {
  const Authority authority;
  const Authority stranger;
  for (const char* version : {"TLSv1.2", "TLSv1.3"}) {
    INFO(std::string(version));
    const RedisServer server(
        authority.ServerSettings(authority.Issue(), {"--tls-auth-clients", "yes", "--tls-protocols", version}));
    const auto try_with = [&](const CertificateFiles& own) {
      return TryRedis(server.TlsUrl(), authority.Trusted({.tls_cert_file = own.certificate, .tls_key_file = own.key}));
    };
    CHECK_SAYS(try_with({}), "the server asked for a client certificate, so set tls_cert_file and tls_key_file");
    CHECK_SAYS(try_with(stranger.Issue()), "check that the server trusts the certificate in tls_cert_file");
    CHECK_SAYS(try_with(authority.Issue("DNS:client", -1)), "that it has not expired");
    CHECK(server.Cli({"DBSIZE"}) == "0");

    const CertificateFiles own = authority.Issue("DNS:client");
    CHECK_OK(try_with(own));
    WriteFile(own.key, ReadFile(own.key) + ReadFile(own.certificate));
    CHECK_OK(try_with({own.key, own.key}));
    CHECK(server.Cli({"DBSIZE"}) == "1");
  }
}

TEST_CASE("a cluster's node needs a certificate for the URL's host, or for the host by which it was announced") {
  const Authority authority;
  const Authority stranger;
  RedisCluster nodes(3, authority.ServerSettings(authority.Issue("DNS:localhost"), {"--tls-cluster", "yes"}));
  const auto open = [&] { return OpenRedis(nodes[0].TlsUrl("localhost"), authority.Trusted()); };

  INFO("as in a managed cluster, the nodes are announced by IP address, and share a certificate for the URL's host");
  CHECK(PutValues(*open(), 60) == 60);
  CHECK(open()->bytes().List().value().size() == 60);
  const int on_last = std::stoi(nodes[2].Cli({"DBSIZE"}));
  REQUIRE(on_last > 0);

  INFO("a node has a certificate of its own");
  ShowCertificate(nodes[2], authority.Issue("IP:127.0.0.1"));
  CHECK(CountHits(*open(), 60) == 60);

  const std::vector<std::pair<CertificateFiles, std::string>> cases{
      {authority.Issue("IP:127.0.0.2,DNS:other.invalid"), "certificate is not for localhost or 127.0.0.1;"},
      {authority.Issue("IP:127.0.0.1", -1), "certificate has expired"},
      {stranger.Issue("IP:127.0.0.1"), "unable to get local issuer certificate"}};
  for (const auto& refused : cases) {
    ShowCertificate(nodes[2], refused.first);
    CHECK(CountHits(*open(), 60) == 60 - on_last);
    const absl::Status listed = open()->bytes().List().status();
    CHECK_SAYS(listed, "node 127.0.0.1:" + nodes[2].tls_port());
    CHECK_SAYS(listed, refused.second);
  }
}

TEST_CASE("a cluster's node that is announced by name may have a certificate for that name alone") {
  const Authority authority;
  RedisCluster nodes(3, authority.ServerSettings(authority.Issue("DNS:localhost"),
                                                 {"--tls-cluster", "yes", "--cluster-announce-hostname", "localhost",
                                                  "--cluster-preferred-endpoint-type", "hostname"}));
  // Until a node's name has arrived, it is announced as a question mark.
  for (std::size_t i = 0; i < 3; ++i) {
    REQUIRE(Eventually([&] { return nodes[i].Cli({"CLUSTER", "SLOTS"}).find('?') == std::string::npos; }));
  }
  ShowCertificate(nodes[0], authority.Issue("IP:127.0.0.1,DNS:localhost"));
  CHECK(PutValues(*OpenRedis(nodes[0].TlsUrl("127.0.0.1"), authority.Trusted()), 60) == 60);
  CHECK(nodes[2].Cli({"DBSIZE"}) != "0");
}

}  // namespace
}  // namespace test

#include <hotforge/testing/store_laws.hpp>
#include <random>

#include "certificates.hpp"
#include "servers.hpp"
#include "store_support.hpp"
#include "values.hpp"

namespace test {
namespace {

ChildResult RunToolWith(std::vector<std::string> words, const std::vector<std::string>& flags = {}) {
  words.insert(words.begin(), std::getenv("HOTFORGE_TEST_TOOL"));
  words.insert(words.end(), flags.begin(), flags.end());
  return InChild([&] { return Exec(words); });
}

TEST_CASE("Redis over TLS keeps the store laws, and a second run compiles nothing") {
  const Authority authority;
  const RedisServer server(authority.ServerSettings(authority.Issue(), {"--user", "me", "on", ">pw", "~*", "+@all"}));
  const auto open = [&] { return OpenRedis(server.TlsUrl("me:pw@localhost") + "/2", authority.Trusted()); };
  CHECK(open()->bytes().Location() == server.TlsUrl() + "/2");
  CHECK_OK(hotforge::testing::CheckStoreLaws(open()->bytes()));
  CHECK(Run(open()).CompilesFor(1, 3) == 3);
  CHECK(Run(open()).CompilesFor(1, 3) == 0);
  CHECK(server.Cli({"-n", "2", "DBSIZE"}) == "3");
}

TEST_CASE("values of any size cross TLS whole, on several threads at once") {
  const Authority authority;
  const RedisServer server(authority.ServerSettings(authority.Issue()));
  const auto store = OpenRedis(server.TlsUrl(), authority.Trusted({.timeout = 1min}));
  const std::vector<std::size_t> sizes{0, 16'383, 16'384, 65'537, 1 << 20, 24 << 20};
  OnThreads(static_cast<int>(sizes.size()), [&](int i) {
    std::string value(sizes[static_cast<std::size_t>(i)], '\0');
    std::minstd_rand random(1);
    for (std::size_t at = 0; at < value.size(); at += 61) value[at] = static_cast<char>(random());
    CHECK_OK(store->bytes().Put(ValueKey(i), value));
    const bool same = store->bytes().Get(ValueKey(i), hotforge::ByteStore::Access::kUse).value_or("lost") == value;
    CHECK(same);
  });
}

TEST_CASE("a TLS server that restarts or drops its clients fails no call") {
  const Authority authority;
  RedisServer server(authority.ServerSettings(authority.Issue()));
  const auto store = OpenRedis(server.TlsUrl(), authority.Trusted());
  REQUIRE(PutValues(*store, 1) == 1);
  server.Stop();
  server.Start();
  CHECK(PutValues(*store, 2) == 2);
  CHECK(server.Cli({"CLIENT", "KILL", "TYPE", "normal"}) == "1");
  CHECK(CountHits(*store, 2) == 2);
}

TEST_CASE("a TLS server that closes during a large write raises no signal, and is used again later") {
  const Authority authority;
  const RedisServer server(authority.ServerSettings(authority.Issue(), {"--proto-max-bulk-len", "1mb"}));
  const auto store = OpenRedis(server.TlsUrl(), authority.Trusted({.retry_delay = 20ms}));
  CHECK(absl::IsUnavailable(store->bytes().Put(ValueKey(0), std::string(std::size_t{32} << 20, 'x'))));
  struct sigaction handler{};
  sigaction(SIGPIPE, nullptr, &handler);
  CHECK((handler.sa_handler == SIG_DFL));
  CHECK(Eventually([&] { return PutValues(*store, 1) == 1; }));
}

TEST_CASE("a URL with the wrong scheme for its port gives an error that names the other") {
  const Authority authority;
  const RedisServer server(authority.ServerSettings(authority.Issue()));
  CHECK_SAYS(TryRedis("redis://localhost:" + server.tls_port()),
             "if this port expects TLS, start the URL with rediss://");
  CHECK_SAYS(TryRedis("rediss://localhost:" + server.port(), authority.Trusted({.timeout = 200ms})),
             "one without TLS needs redis://");
}

TEST_CASE("the tool takes TLS files, and gives them to the side of a copy that uses TLS" *
          doctest::skip(std::getenv("HOTFORGE_TEST_TOOL") == nullptr)) {
  const Authority authority;
  const CertificateFiles own = authority.Issue("DNS:client");
  const RedisServer secure(authority.ServerSettings(authority.Issue(), {"--tls-auth-clients", "yes"}));
  const RedisServer plain;
  const std::vector<std::string> files{"--redis-tls-ca-file", authority.file(),       "--redis-tls-cert-file",
                                       own.certificate,       "--redis-tls-key-file", own.key};
  REQUIRE(Run(OpenRedis(plain.Url())).CompilesFor(1, 3) == 3);
  CHECK(RunToolWith({"copy", "--store", plain.Url(), "--to", secure.TlsUrl()}, files).exit_code == 0);
  CHECK_SAYS(RunToolWith({"stats", "--json", "--store", secure.TlsUrl()}, files).output, "\"records\": 3");
  CHECK(RunToolWith({"copy", "--store", secure.TlsUrl(), "--to", plain.Url() + "/1"}, files).exit_code == 0);
  CHECK(plain.Cli({"-n", "1", "DBSIZE"}) == "3");

  const ChildResult untrusted = RunToolWith({"list", "--store", secure.TlsUrl("me:hunter2@localhost")});
  CHECK(untrusted.exit_code == 3);
  CHECK_SAYS(untrusted.output, secure.TlsUrl() + "/0: cannot verify the server's certificate");
  const ChildResult without_tls = RunToolWith({"list", "--store", plain.Url()}, files);
  CHECK(without_tls.exit_code == 2);
  CHECK_SAYS(without_tls.output, "start the URL with rediss://");
  CHECK(RunToolWith({"list", "--store", secure.TlsUrl(), "--redis-tls-ca-file", own.key + ".absent"}).exit_code == 2);
}

TEST_CASE("a system that allows old versions of TLS or anonymous ciphers does not weaken a store" *
          doctest::skip(std::getenv("HOTFORGE_TEST_TOOL") == nullptr)) {
  const Authority authority;
  const TemporaryDirectory folder;
  WriteFile(folder.path() / "lax.cnf",
            "openssl_conf = start\n[start]\nssl_conf = ssl\n[ssl]\nsystem_default = lax\n"
            "[lax]\nMinProtocol = TLSv1\nCipherString = ALL:@SECLEVEL=0\n");
  // OpenSSL reads its configuration once, so this needs a new program.
  const auto list_from = [&](const char* version, const char* ciphers) {
    const RedisServer server(
        authority.ServerSettings(authority.Issue(), {"--tls-protocols", version, "--tls-ciphers", ciphers}));
    return InChild([&] {
      setenv("OPENSSL_CONF", (folder.path() / "lax.cnf").c_str(), 1);
      return Exec({std::getenv("HOTFORGE_TEST_TOOL"), "list", "--store", server.TlsUrl(), "--redis-tls-ca-file",
                   authority.file()});
    });
  };
  CHECK(list_from("TLSv1.2", "aECDSA:@SECLEVEL=0").exit_code == 0);
  CHECK_SAYS(list_from("TLSv1.1", "aECDSA:@SECLEVEL=0").output, "check that this port offers TLS 1.2 or later");
  CHECK_SAYS(list_from("TLSv1.2", "AECDH:!eNULL:@SECLEVEL=0").output, "the server sent no certificate");
}

}  // namespace
}  // namespace test

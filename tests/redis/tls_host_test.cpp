#include <fcntl.h>
#include <openssl/err.h>

#include <set>

#include "certificates.hpp"
#include "host_checks.hpp"
#include "servers.hpp"
#include "store_support.hpp"
#include "values.hpp"

namespace test {
namespace {

/// Empties this thread's queue of OpenSSL errors, and returns them with their places and texts.
std::string TakeOpenSslErrors() {
  std::string errors;
  const auto add = [](const char* line, std::size_t size, void* all) {
    static_cast<std::string*>(all)->append(line, size);
    return 1;
  };
  ERR_print_errors_cb(add, &errors);
  return errors;
}

TEST_CASE("a cancelled thread finishes a TLS store's operations, and ends while it waits for a lock") {
  const Authority authority;
  const RedisServer server(authority.ServerSettings(authority.Issue()));
  CheckCancellation([&] { return OpenRedis(server.TlsUrl(), authority.Trusted()); });
}

TEST_CASE("a TLS store needs little stack" * doctest::skip(kSanitized)) {
  const Authority authority;
  const RedisServer server(authority.ServerSettings(authority.Issue()));
  CHECK(StackBytesUsed([&] { return OpenRedis(server.TlsUrl(), authority.Trusted()); }) < 20 * 1024);
}

TEST_CASE("a store's sockets are closed on exec, with TLS or without") {
  const Authority authority;
  const RedisServer server(authority.ServerSettings(authority.Issue()));
  const std::set<int> before = OpenSockets();
  const auto secure = OpenRedis(server.TlsUrl(), authority.Trusted());
  const auto plain = OpenRedis(server.Url());
  REQUIRE(PutValues(*secure, 1) + PutValues(*plain, 1) == 2);
  std::vector<int> flags;
  for (const int socket : OpenSockets()) {
    if (!before.contains(socket)) flags.push_back(fcntl(socket, F_GETFD));
  }
  CHECK(flags == std::vector{FD_CLOEXEC, FD_CLOEXEC});
}

TEST_CASE("a forked child that uses or destroys a TLS store leaves its parent's connection working") {
  const Authority authority;
  const RedisServer server(authority.ServerSettings(authority.Issue()));
  auto store = OpenRedis(server.TlsUrl(), authority.Trusted());
  REQUIRE(PutValues(*store, 5) == 5);
  server.Cli({"CONFIG", "RESETSTAT"});
  CHECK(ExitCodeOf(Spawn([&] { return CountHits(*store, 5); })) == 5);
  CHECK(ExitCodeOf(Spawn([&] { return store.reset(), 0; })) == 0);
  CHECK(CountHits(*store, 5) == 5);
  // One is the first child's, and one asks this. The parent would have made a third to replace a broken one.
  CHECK_SAYS(server.Cli({"INFO", "stats"}), "total_connections_received:2\r");
  CHECK(CompilesOfEightProcesses([&] { return store; }) == 50);
}

// The sanitizers' allocators are not safe from a fork while another thread allocates.
TEST_CASE("a child can use TLS though it was forked while other threads shook hands" * doctest::skip(kSanitized)) {
  const Authority authority;
  const RedisServer server(authority.ServerSettings(authority.Issue()));
  const std::string key = ValueKey(0);
  const auto connect = [&] { return OpenRedis(server.TlsUrl(), authority.Trusted())->bytes().Put(key, "0").ok(); };
  REQUIRE(connect());
  const std::jthread busy([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) connect();
  });
  for (int i = 0; i < 50; ++i) REQUIRE(ExitCodeOf(Spawn([&] { return connect() ? 0 : 1; })) == 0);
}

TEST_CASE("a child can make its first handshake though it was forked during a checksum" * doctest::skip(kSanitized)) {
  const Authority authority;
  const RedisServer server(authority.ServerSettings(authority.Issue()));
  const auto store = OpenRedis(server.TlsUrl(), authority.Trusted());
  const std::jthread busy([](const std::stop_token& stop) {
    while (!stop.stop_requested()) hotforge::detail::HmacSha256("secret", hotforge::detail::Sha256(""));
  });
  const auto connect = [&] { return store->bytes().Put(ValueKey(0), "0").ok() ? 0 : 1; };
  for (int i = 0; i < 30; ++i) REQUIRE(ExitCodeOf(Spawn(connect)) == 0);
}

TEST_CASE("a TLS store leaves the host's queue of OpenSSL errors as it was") {
  const Authority authority;
  const Authority stranger;
  const RedisServer server(authority.ServerSettings(authority.Issue()));
  const auto use_tls = [&] {
    CHECK_OK(TryRedis(server.TlsUrl(), authority.Trusted()));
    CHECK_SAYS(TryRedis(server.TlsUrl(), stranger.Trusted()), "cannot verify");
    CHECK_SAYS(TryRedis(server.TlsUrl(), {.tls_ca_file = authority.file() + ".absent"}), "No such file");
  };
  const auto fail_as_host = [] {
    ERR_raise_data(ERR_LIB_SYS, EACCES, "100%% the host's");
    ERR_raise(ERR_LIB_SSL, ERR_R_MALLOC_FAILURE);
  };
  ERR_clear_error();
  use_tls();
  CHECK(TakeOpenSslErrors().empty());

  fail_as_host();
  const std::string expected = TakeOpenSslErrors();
  CHECK_SAYS(expected, "100% the host's");
  fail_as_host();
  use_tls();
  CHECK(TakeOpenSslErrors() == expected);
}

TEST_CASE("a program exits safely while a thread and a static still use a TLS store" *
          doctest::skip(std::getenv("HOTFORGE_TEST_EXITS_WITH_TLS") == nullptr)) {
  const Authority authority;
  const RedisServer server(authority.ServerSettings(authority.Issue()));
  const ChildResult result = InChild([&] {
    setenv("LSAN_OPTIONS", "detect_leaks=0", 1);  // OpenSSL never frees its state for a thread that outlives it.
    return Exec({std::getenv("HOTFORGE_TEST_EXITS_WITH_TLS"), server.TlsUrl(), authority.file()});
  });
  const std::string late =
      server.TlsUrl() + "/0: cannot use TLS, because OpenSSL has shut down; use the store before exit\n";
  CHECK(result.output == "thread: " + late + "static: " + late);
  CHECK(result.exit_code == 0);
}

}  // namespace
}  // namespace test

#include <netinet/in.h>
#include <openssl/ssl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "certificates.hpp"
#include "checks.hpp"
#include "servers.hpp"
#include "values.hpp"

namespace test {
namespace {

using namespace std::chrono_literals;

/// Sends the header of a TLS record of 16 KiB, and then its bytes one by one.
void TrickleRecord(int socket, char type) {
  for (std::string bytes{type, 3, 3, 0x40, 0}; send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL) > 0;
       bytes = "x") {
    usleep(5000);
  }
}

/// Sends this thread a signal every millisecond while it exists. The handler does not restart system calls.
class Interruptions {
 public:
  Interruptions() {
    struct sigaction action{};
    action.sa_handler = [](int) {};
    sigaction(SIGUSR1, &action, &previous_);
    sender_ = std::jthread([target = pthread_self()](const std::stop_token& stop) {
      for (; !stop.stop_requested(); usleep(1000)) pthread_kill(target, SIGUSR1);
    });
  }
  Interruptions(const Interruptions&) = delete;
  Interruptions& operator=(const Interruptions&) = delete;
  ~Interruptions() {
    sender_ = {};
    std::signal(SIGUSR1, SIG_IGN);  // This discards one that is still pending.
    sigaction(SIGUSR1, &previous_, nullptr);
  }

 private:
  struct sigaction previous_{};
  std::jthread sender_;
};

TEST_CASE("the timeout ends a TLS handshake that stalls or trickles, even while signals arrive") {
  const Authority authority;
  const Interruptions interruptions;
  const std::vector<std::function<void(int)>> behaviours{AwaitClose,
                                                         [](int socket) { TrickleRecord(socket, SSL3_RT_HANDSHAKE); }};
  for (const auto& behaviour : behaviours) {
    const MockServer server(behaviour);
    const absl::Status status = TryRedis(server.TlsUrl(), authority.Trusted({.timeout = 50ms}));
    CHECK(absl::IsDeadlineExceeded(status));
    CHECK_SAYS(status, "the TLS handshake failed: timed out");
  }
}

TEST_CASE("the timeout ends a command over TLS whose reply stalls or trickles") {
  const Authority authority;
  const CertificateFiles files = authority.Issue();
  const std::vector<std::function<void(SSL*)>> behaviours{
      [](SSL* session) { AwaitClose(SSL_get_fd(session)); },
      [](SSL* session) { TrickleRecord(SSL_get_fd(session), SSL3_RT_APPLICATION_DATA); },
      [](SSL* session) {
        for (std::string bytes = "$99999\r\n"; SSL_write(session, bytes.data(), static_cast<int>(bytes.size())) > 0;
             bytes = "x") {
          usleep(5000);
        }
      }};
  for (const auto& behaviour : behaviours) {
    const MockServer server([&](int socket) { AcceptTls(socket, files, behaviour); });
    CHECK(TryRedis(server.TlsUrl(), authority.Trusted({.timeout = 500ms})) ==
          absl::DeadlineExceededError(server.TlsUrl() + "/0: timed out"));
  }
}

TEST_CASE("the timeout ends a large write over TLS that the server does not read") {
  const Authority authority;
  const RedisServer server(authority.ServerSettings(authority.Issue()));
  const auto store = OpenRedis(server.TlsUrl(), authority.Trusted({.timeout = 500ms}));
  REQUIRE(PutValues(*store, 1) == 1);
  server.Freeze();
  CHECK(absl::IsDeadlineExceeded(store->bytes().Put(ValueKey(0), std::string(std::size_t{32} << 20, 'x'))));
}

TEST_CASE("the timeout ends a connect that is not accepted, even while signals arrive") {
  Gate busy;
  const MockServer server([&](int) { busy.Pass(); });
  // Once the server's queue is full, the kernel ignores further attempts.
  const sockaddr_in address{.sin_family = AF_INET,
                            .sin_port = htons(static_cast<std::uint16_t>(server.port())),
                            .sin_addr = {htonl(INADDR_LOOPBACK)},
                            .sin_zero = {}};
  std::array<int, 40> queued{};
  for (int& client : queued) {
    client = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    CHECK((connect(client, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 || errno == EINPROGRESS));
    busy.AwaitArrivals(1);
  }
  {
    const Interruptions interruptions;
    CHECK(TryRedis(server.Url(), {.timeout = 100ms}) ==
          absl::UnavailableError(server.Url() + "/0: cannot connect: timed out"));
  }
  for (const int client : queued) close(client);
  busy.Open();
}

TEST_CASE("signals fail no connection and no command, with TLS or without") {
  const Authority authority;
  const RedisServer server(authority.ServerSettings(authority.Issue()));
  const Interruptions interruptions;
  for (int i = 0; i < 10; ++i) {
    CHECK(PutValues(*OpenRedis(server.TlsUrl(), authority.Trusted()), 20) == 20);
    CHECK(CountHits(*OpenRedis(server.Url()), 20) == 20);
  }
}

}  // namespace
}  // namespace test

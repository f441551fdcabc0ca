#pragma once

#include <sys/types.h>

#include <deque>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "support.hpp"

namespace test {

/// Runs a real redis-server on loopback, and kills it when destroyed. Only the test's own thread may use it.
class RedisServer {
 public:
  /// If the settings name a certificate, it has a second port for TLS. `Cli` always uses the plain one.
  explicit RedisServer(std::vector<std::string> settings = {});
  RedisServer(const RedisServer&) = delete;
  RedisServer& operator=(const RedisServer&) = delete;
  ~RedisServer() { Stop(); }

  void Start();
  void Stop();
  /// Stops the process without closing its sockets, so that it looks like a machine that has vanished.
  void Freeze() const;

  [[nodiscard]] std::string port() const { return std::to_string(port_); }
  [[nodiscard]] std::string Url(const std::string& login = "") const {
    return "redis://" + login + "127.0.0.1:" + port();
  }
  [[nodiscard]] std::string tls_port() const { return std::to_string(tls_port_); }
  /// Returns the URL of the TLS port. `host` must lead to loopback, and may begin with a login.
  [[nodiscard]] std::string TlsUrl(const std::string& host = "localhost") const {
    return "rediss://" + host + ":" + tls_port();
  }

  /// What redis-cli prints for a command, without its last newline.
  std::string Cli(std::vector<std::string> words) const;  // NOLINT(modernize-use-nodiscard)
  /// Sets what eviction goes by for a key. The measure is `IDLETIME` or `FREQ`.
  void SetAge(const std::string& key, const std::string& measure, int age) const;

 private:
  TemporaryDirectory folder_;
  int port_;
  int tls_port_ = 0;
  std::vector<std::string> settings_;
  pid_t process_ = 0;
};

/// A real cluster on loopback whose first three nodes share the slots. Only the test's own thread may use it.
class RedisCluster {
 public:
  /// Every node is started with `settings`. Any nodes after the third are primaries with no slots.
  explicit RedisCluster(std::size_t size = 3, const std::vector<std::string>& settings = {});

  RedisServer& operator[](std::size_t index) { return nodes_.at(index); }
  /// Runs a command on every node.
  void CliOnAll(const std::vector<std::string>& words) const;
  /// Moves a key to another node, and leaves its slot migrating.
  void StartMoving(const std::string& key, std::size_t from, std::size_t to) const;

 private:
  std::deque<RedisServer> nodes_;
};

/// Listens on loopback, and gives each connection in turn to `serve`, on a thread of its own. The connection is closed
/// when `serve` returns.
class MockServer {
 public:
  explicit MockServer(const std::function<void(int socket)>& serve);
  MockServer(const MockServer&) = delete;
  MockServer& operator=(const MockServer&) = delete;
  ~MockServer();

  [[nodiscard]] std::string Url(const std::string& login = "") const {
    return "redis://" + login + "127.0.0.1:" + std::to_string(port_);
  }
  [[nodiscard]] std::string TlsUrl(const std::string& host = "localhost") const {
    return "rediss://" + host + ":" + std::to_string(port_);
  }
  [[nodiscard]] int port() const { return port_; }

 private:
  int port_ = 0;
  int listener_;
  std::jthread acceptor_;
};

int FreePort();
/// Returns the descriptors of this process's sockets.
std::set<int> OpenSockets();

/// Returns the next bytes that arrive, or none once the peer has closed.
std::string Receive(int socket);
/// Discards all that arrives, until the peer closes.
void AwaitClose(int socket);
void SendAll(int socket, std::string_view bytes);

}  // namespace test

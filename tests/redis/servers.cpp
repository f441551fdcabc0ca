#include "servers.hpp"

#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <utility>

namespace test {
namespace {

int Listen(int& port) {
  const int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  sockaddr_in address{.sin_family = AF_INET, .sin_port = 0, .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  Require(bind(listener, generic, size) == 0 && listen(listener, 16) == 0 && getsockname(listener, generic, &size) == 0,
          "listen");
  port = ntohs(address.sin_port);
  return listener;
}

}  // namespace

int FreePort() {
  int port = 0;
  close(Listen(port));
  return port;
}

std::set<int> OpenSockets() {
  std::set<int> sockets;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    if (entry.is_socket()) sockets.insert(std::stoi(entry.path().filename()));
  }
  return sockets;
}

std::string Receive(int socket) {
  std::string bytes(4096, '\0');
  bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(recv(socket, bytes.data(), bytes.size(), 0), 0)));
  return bytes;
}

void AwaitClose(int socket) {
  while (!Receive(socket).empty()) {
  }
}

void SendAll(int socket, std::string_view bytes) { send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL); }

RedisServer::RedisServer(std::vector<std::string> settings) : port_(FreePort()), settings_(std::move(settings)) {
  if (std::ranges::count(settings_, "--tls-cert-file") != 0) {
    while (tls_port_ == 0 || tls_port_ == port_) tls_port_ = FreePort();
    settings_.insert(settings_.end(), {"--tls-port", tls_port()});
  }
  Start();
}

void RedisServer::Start() {
  std::vector<std::string> words{"redis-server", "--bind",       "127.0.0.1", "--port", port(), "--save", "",
                                 "--dir",        folder_.path(), "--logfile", "log"};
  words.insert(words.end(), settings_.begin(), settings_.end());
  const std::filesystem::path log = folder_.path() / "log";
  std::filesystem::remove(log);
  process_ = Spawn([&] {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    alarm(0);
    return Exec(words);
  });
  // Its own log, so that nothing is sent to the port before this server has it.
  Require(Eventually([&] { return ReadFile(log).find("Ready to accept") != std::string::npos; }), "start redis-server");
}

void RedisServer::Stop() {
  if (process_ == 0) return;
  kill(process_, SIGKILL);
  ExitCodeOf(std::exchange(process_, 0));
}

void RedisServer::Freeze() const { Require(process_ != 0 && kill(process_, SIGSTOP) == 0, "freeze redis-server"); }

std::string RedisServer::Cli(std::vector<std::string> words) const {
  words.insert(words.begin(), {"redis-cli", "-h", "127.0.0.1", "-p", port()});
  std::string output = InChild([&] { return Exec(words); }).output;
  if (output.ends_with('\n')) output.pop_back();
  return output;
}

void RedisServer::SetAge(const std::string& key, const std::string& measure, int age) const {
  const std::string script =
      "local key = KEYS[1] return redis.call('RESTORE', key, math.max(redis.call('PTTL', key), 0), "
      "redis.call('DUMP', key), 'REPLACE', ARGV[1], ARGV[2])";
  Require(Cli({"EVAL", script, "1", key, measure, std::to_string(age)}) == "OK", "set a key's age");
}

RedisCluster::RedisCluster(std::size_t size, const std::vector<std::string>& settings) {
  std::vector<std::string> bus_ports;
  for (std::size_t i = 0; i < size; ++i) {
    bus_ports.push_back(std::to_string(FreePort()));
    std::vector<std::string> words{"--cluster-enabled", "yes", "--cluster-port", bus_ports.back()};
    words.insert(words.end(), settings.begin(), settings.end());
    const RedisServer& node = nodes_.emplace_back(std::move(words));
    node.Cli({"CLUSTER", "SET-CONFIG-EPOCH", std::to_string(i + 1)});
    if (i < 3)
      node.Cli({"CLUSTER", "ADDSLOTSRANGE", std::to_string(16384 * i / 3), std::to_string(16384 * (i + 1) / 3 - 1)});
    for (std::size_t j = 0; j < i; ++j) node.Cli({"CLUSTER", "MEET", "127.0.0.1", nodes_[j].port(), bus_ports[j]});
  }
  for (const RedisServer& node : nodes_) {
    const auto formed = [&] {
      usleep(20'000);  // Each look starts a process.
      const std::string known = node.Cli({"CLUSTER", "NODES"});
      return std::cmp_equal(std::ranges::count(known, '@'), size) && known.find("handshake") == std::string::npos &&
             node.Cli({"CLUSTER", "INFO"}).starts_with("cluster_state:ok");
    };
    Require(Eventually(formed), "form a cluster");
  }
}

void RedisCluster::CliOnAll(const std::vector<std::string>& words) const {
  for (const RedisServer& node : nodes_) node.Cli(words);
}

void RedisCluster::StartMoving(const std::string& key, std::size_t from, std::size_t to) const {
  const RedisServer& source = nodes_.at(from);
  const RedisServer& target = nodes_.at(to);
  const std::string slot = source.Cli({"CLUSTER", "KEYSLOT", key});
  target.Cli({"CLUSTER", "SETSLOT", slot, "IMPORTING", source.Cli({"CLUSTER", "MYID"})});
  source.Cli({"CLUSTER", "SETSLOT", slot, "MIGRATING", target.Cli({"CLUSTER", "MYID"})});
  Require(source.Cli({"MIGRATE", "127.0.0.1", target.port(), key, "0", "5000"}) == "OK", "move a key");
}

MockServer::MockServer(const std::function<void(int)>& serve)
    : listener_(Listen(port_)), acceptor_([serve, listener = listener_] {
        for (int peer = 0; (peer = accept(listener, nullptr, nullptr)) >= 0; close(peer)) serve(peer);
      }) {}

MockServer::~MockServer() {
  shutdown(listener_, SHUT_RDWR);
  acceptor_.join();
  close(listener_);
}

}  // namespace test

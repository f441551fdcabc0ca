#include "servers.hpp"

#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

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

RedisServer::RedisServer(std::vector<std::string> settings) : port_(FreePort()), settings_(std::move(settings)) {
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

std::string RedisServer::Cli(std::vector<std::string> words) const {
  words.insert(words.begin(), {"redis-cli", "-h", "127.0.0.1", "-p", port()});
  std::string output = InChild([&] { return Exec(words); }).output;
  if (output.ends_with('\n')) output.pop_back();
  return output;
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

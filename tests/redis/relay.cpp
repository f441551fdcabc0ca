#include "relay.hpp"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <string>

namespace test {
namespace {

int ConnectToLoopback(int port) {
  const int client = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const sockaddr_in address{.sin_family = AF_INET,
                            .sin_port = htons(static_cast<std::uint16_t>(port)),
                            .sin_addr = {htonl(INADDR_LOOPBACK)},
                            .sin_zero = {}};
  Require(connect(client, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0, "connect");
  return client;
}

void Carry(int client, int server, const std::function<Fate(std::string_view)>& decide) {
  for (std::string request; !(request = Receive(client)).empty();) {
    const Fate fate = decide(request);
    if (fate == Fate::kSwallow) return AwaitClose(client);
    std::string reply = "+OK\r\n";
    if (fate == Fate::kDeliver || fate == Fate::kResetOnReply) {
      SendAll(server, request);
      reply = Receive(server);
    }
    if (fate == Fate::kReset || fate == Fate::kResetOnReply) {
      const linger abruptly{.l_onoff = 1, .l_linger = 0};
      setsockopt(client, SOL_SOCKET, SO_LINGER, &abruptly, sizeof abruptly);
      return;
    }
    SendAll(client, reply);
  }
}

}  // namespace

MockServer Relay(const RedisServer& server, const std::function<Fate(std::string_view request)>& decide) {
  return MockServer([port = std::stoi(server.port()), decide](int client) {
    const int upstream = ConnectToLoopback(port);
    Carry(client, upstream, decide);
    close(upstream);
  });
}

}  // namespace test

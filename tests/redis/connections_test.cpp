#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>

#include "relay.hpp"
#include "store_support.hpp"
#include "values.hpp"

namespace test {
namespace {

/// Uses a store for the first time, and returns the socket that it keeps.
int SocketKeptBy(const hotforge::RedisStore& store) {
  const std::set<int> before = OpenSockets();
  REQUIRE(PutValues(store, 1) == 1);
  std::set<int> opened = OpenSockets();
  std::erase_if(opened, [&](int socket) { return before.contains(socket); });
  REQUIRE(opened.size() == 1);
  return *opened.begin();
}

TEST_CASE("an idle connection that the network reset or forgot costs no hit") {
  const RedisServer server;
  std::atomic<Fate> next = Fate::kDeliver;
  const MockServer network = Relay(server, [&](std::string_view) { return next.exchange(Fate::kDeliver); });
  const auto store = OpenRedis(network.Url(), {.timeout = 1s, .retry_delay = 1min});
  REQUIRE(PutValues(*store, 3) == 3);
  for (const Fate fate : {Fate::kReset, Fate::kResetOnReply, Fate::kSwallow}) {
    next = fate;
    CHECK(CountHits(*store, 3) == 3);
  }
}

TEST_CASE("a process whose request for a lock ran twice does not wait for itself") {
  const RedisServer server;
  std::atomic<Fate> next = Fate::kDeliver;
  const MockServer network = Relay(server, [&](std::string_view) { return next.exchange(Fate::kDeliver); });
  const auto store = OpenRedis(network.Url());
  REQUIRE(CountHits(*store, 1) == 0);
  next = Fate::kResetOnReply;
  CHECK(store->bytes().TryLock(ValueKey(0)).value() != nullptr);
  CHECK(server.Cli({"DBSIZE"}) == "0");
}

TEST_CASE("an idle connection is probed before a firewall would forget it") {
  const RedisServer server;
  const auto store = OpenRedis(server.Url());
  const auto option = [socket = SocketKeptBy(*store)](int level, int name) {
    int value = 0;
    socklen_t size = sizeof value;
    REQUIRE(getsockopt(socket, level, name, &value, &size) == 0);
    return value;
  };
  CHECK(option(SOL_SOCKET, SO_KEEPALIVE) == 1);
  CHECK(option(IPPROTO_TCP, TCP_KEEPIDLE) == 30);
}

TEST_CASE("commands that fail together do not each double the delay") {
  RedisServer server;
  const auto store = OpenRedis(server.Url(), {.timeout = 500ms, .retry_delay = 2ms, .max_retry_delay = 1h});
  server.Freeze();
  OnThreads(20, [&](int) { CHECK(PutValues(*store, 1) == 0); });
  server.Stop();
  server.Start();
  CHECK(Eventually([&] { return PutValues(*store, 1) == 1; }));
}

TEST_CASE("a child that closed what it inherited keeps the file that got the socket's number") {
  const RedisServer server;
  const auto store = OpenRedis(server.Url());
  const int socket = SocketKeptBy(*store);
  const auto as_daemon = [&] {
    const int file = open("/dev/null", O_WRONLY | O_CLOEXEC);
    return dup2(file, socket) == socket && CountHits(*store, 1) == 1 && !OpenSockets().contains(socket) &&
           write(socket, "x", 1) == 1;
  };
  CHECK(ExitCodeOf(Spawn([&] { return as_daemon() ? 0 : 1; })) == 0);
}

TEST_CASE("connections to a node that the cluster's map does not have are closed") {
  RedisCluster nodes(4, {"--user", "worker", "on", ">pw", "~*", "+@all"});
  REQUIRE(PutValues(*OpenRedis(nodes[0].Url()), 30) == 30);
  const std::string key = nodes[0].Cli({"RANDOMKEY"});
  nodes.StartMoving(key, 0, 3);
  const auto store = OpenRedis(nodes[0].Url("worker:pw@"));
  REQUIRE(store->bytes().Get(key.substr(key.find(':') + 1), hotforge::ByteStore::Access::kUse).value().has_value());
  const auto is_connected = [](const RedisServer& node) {
    return node.Cli({"CLIENT", "LIST"}).find("user=worker") != std::string::npos;
  };
  CHECK(Eventually([&] { return !is_connected(nodes[3]); }));
  CHECK(is_connected(nodes[0]));
}

}  // namespace
}  // namespace test

#include <unistd.h>

#include "checks.hpp"
#include "servers.hpp"
#include "values.hpp"

namespace test {
namespace {

using namespace std::chrono_literals;

/// Like `Eventually`, for a condition that is costly to check.
bool Soon(const std::function<bool()>& condition) {
  return Eventually([&] { return condition() || (usleep(20'000), false); });
}

bool Says(const RedisServer& server, const std::vector<std::string>& command, const std::string& part) {
  return server.Cli(command).find(part) != std::string::npos;
}

TEST_CASE("a replica serves reads, and renews expiries once it is promoted") {
  const RedisServer primary({"--repl-diskless-sync-delay", "0"});
  REQUIRE(PutValues(*OpenRedis(primary.Url(), {.expiry = 1h}), 20) == 20);
  const RedisServer replica({"--replicaof", "127.0.0.1", primary.port()});
  REQUIRE(Soon([&] { return replica.Cli({"DBSIZE"}) == "20"; }));

  const auto store = OpenRedis(replica.Url(), {.retry_delay = 0s});
  CHECK(CountHits(*store, 20) == 20);
  CHECK_SAYS(store->bytes().Put(ValueKey(0), "0"), "READONLY");

  // It does not ask for each read whether the server is still a replica.
  replica.Cli({"CONFIG", "RESETSTAT"});
  CHECK(CountHits(*OpenRedis(replica.Url(), {.retry_delay = 1min}), 20) == 20);
  CHECK_SAYS(replica.Cli({"INFO", "errorstats"}), "READONLY:count=1\r");

  replica.Cli({"REPLICAOF", "NO", "ONE"});
  CHECK(CountHits(*store, 20) == 20);
  CHECK(std::stoi(replica.Cli({"TTL", "hotforge:" + ValueKey(0)})) > 3600);
}

TEST_CASE("a user who may only read gets hits") {
  const RedisServer server({"--user", "reader", "on", ">pw", "~*", "+@read"});
  REQUIRE(PutValues(*OpenRedis(server.Url()), 3) == 3);
  CHECK(CountHits(*OpenRedis(server.Url("reader:pw@")), 3) == 3);
}

TEST_CASE("after READONLY, the same command reaches the primary that the address now leads to") {
  const RedisServer old_primary;
  const RedisServer new_primary;
  const std::string url = old_primary.Url();
  const auto store = OpenRedis(url);
  OnThreads(4, [&](int) { PutValues(*store, 50); });  // This leaves several connections idle.

  // Moving the port leaves open connections where they are, as a change of a name's address does.
  const std::string spare_port = std::to_string(FreePort());
  REQUIRE(old_primary.Cli({"REPLICAOF", "127.0.0.1", spare_port}) == "OK");
  REQUIRE(old_primary.Cli({"CONFIG", "SET", "port", spare_port}) == "OK");
  REQUIRE(new_primary.Cli({"CONFIG", "SET", "port", old_primary.port()}) == "OK");
  CHECK(PutValues(*store, 5) == 5);
  OnThreads(4, [&](int) { CHECK(CountHits(*store, 50) == 5); });
}

TEST_CASE("a cluster's other nodes are used while the URL's is down, and its replica once that is promoted") {
  RedisCluster nodes(
      4, {"--cluster-node-timeout", "500", "--cluster-require-full-coverage", "no", "--repl-diskless-sync-delay", "0",
          "--repl-ping-replica-period", "1", "--cluster-replica-no-failover", "yes",
          "--cluster-replica-validity-factor", "0", "--user", "worker", "on", ">pw", "~*", "+@all", "-cluster"});
  RedisServer& replica = nodes[3];
  REQUIRE(replica.Cli({"CLUSTER", "REPLICATE", nodes[0].Cli({"CLUSTER", "MYID"})}) == "OK");
  const auto writer = OpenRedis(nodes[0].Url());
  REQUIRE(Soon([&] { return PutValues(*writer, 300) == 300; }));
  const std::string on_first = nodes[0].Cli({"DBSIZE"});
  REQUIRE(Soon([&] { return replica.Cli({"DBSIZE"}) == on_first; }));
  for (std::size_t i = 1; i < 3; ++i) REQUIRE(Soon([&] { return Says(nodes[i], {"CLUSTER", "NODES"}, "slave"); }));

  // One store has sent a single command. The other may not ask for the map, and knows only what redirects told it.
  const auto brief = OpenRedis(nodes[0].Url());
  const auto restricted = OpenRedis(nodes[0].Url("worker:pw@"));
  REQUIRE(CountHits(*brief, 1) == 1);
  REQUIRE(CountHits(*restricted, 20) == 20);
  nodes[0].Stop();
  for (const auto& store : {brief, restricted}) CHECK(CountHits(*store, 300) == 300 - std::stoi(on_first));

  replica.Cli({"CONFIG", "SET", "cluster-replica-no-failover", "no"});
  for (const auto& store : {writer, brief, restricted}) {
    CHECK(Soon([&] { return CountHits(*store, 300) == 300; }));
    CHECK(PutValues(*store, 300) == 300);
  }
  CHECK(Soon([&] { return brief->bytes().List().value_or(std::vector<hotforge::ByteStore::Item>()).size() == 300; }));
}

TEST_CASE("nodes that have vanished cost a few timeouts, however many keys are asked for") {
  RedisCluster nodes;
  const hotforge::RedisOptions options{.timeout = 500ms, .retry_delay = 1min};
  const auto store = OpenRedis(nodes[0].Url(), options);
  const auto later = OpenRedis(nodes[0].Url(), options);
  REQUIRE(PutValues(*store, 100) == 100);
  REQUIRE(CountHits(*later, 1) == 1);
  const int on_first = std::stoi(nodes[0].Cli({"DBSIZE"}));
  const auto started = std::chrono::steady_clock::now();
  nodes[0].Freeze();
  CHECK(CountHits(*store, 100) == 100 - on_first);
  nodes[1].Freeze();
  nodes[2].Freeze();
  CHECK(CountHits(*later, 100) == 0);
  CHECK((std::chrono::steady_clock::now() - started < 20 * options.timeout));
}

}  // namespace
}  // namespace test

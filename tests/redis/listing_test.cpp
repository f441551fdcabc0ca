#include "checks.hpp"
#include "servers.hpp"
#include "values.hpp"

namespace test {
namespace {

TEST_CASE("a cluster's listing is whole, or is an error that says why") {
  RedisCluster nodes(
      4, {"--cluster-replica-no-failover", "yes", "--user", "worker", "on", ">pw", "~*", "+@all", "-cluster"});
  const auto store = OpenRedis(nodes[0].Url());
  const auto restricted = OpenRedis(nodes[0].Url("worker:pw@"));
  REQUIRE(PutValues(*restricted, 60) == 60);

  INFO("CLUSTER SLOTS is denied");
  CHECK_SAYS(restricted->bytes().List().status(), "give the user the permission +cluster|slots");
  if (const char* tool = std::getenv("HOTFORGE_TEST_TOOL")) {
    const ChildResult cleared = InChild([&] { return Exec({tool, "clear", "--store", nodes[0].Url("worker:pw@")}); });
    CHECK(cleared.exit_code == 3);
    CHECK_SAYS(cleared.output, "+cluster|slots");
  }
  nodes.CliOnAll({"ACL", "SETUSER", "worker", "+cluster|slots"});
  CHECK(restricted->bytes().List().value().size() == 60);

  INFO("a node with no slots, and the flag nofailover, has been given a key");
  REQUIRE(Eventually([&] {
    const std::string known = nodes[0].Cli({"CLUSTER", "NODES"});
    return known.substr(known.find(":" + nodes[3].port() + "@"), 40).find("nofailover") != std::string::npos;
  }));
  nodes.StartMoving(nodes[0].Cli({"RANDOMKEY"}), 0, 3);
  CHECK(store->bytes().List().value().size() == 60);

  INFO("a primary is down");
  nodes[1].Stop();
  CHECK_SAYS(store->bytes().List().status(), "cannot connect");

  INFO("some slots have no node");
  REQUIRE(nodes[0].Cli({"CLUSTER", "DELSLOTS", "8000", "8001"}) == "OK");
  CHECK_SAYS(store->bytes().List().status(), "2 of the cluster's slots have no node");
}

TEST_CASE("a restricted user can list a server that says it is no cluster") {
  const auto list_as_worker = [](std::vector<std::string> settings) {
    settings.insert(settings.end(), {"--user", "worker", "on", ">pw", "~*", "+@read", "+@write"});
    const RedisServer server(settings);
    const auto store = OpenRedis(server.Url("worker:pw@"));
    REQUIRE(PutValues(*store, 3) == 3);
    return store->bytes().List();
  };
  CHECK(list_as_worker({}).value().size() == 3);
  CHECK(list_as_worker({"--rename-command", "CLUSTER", ""}).value().size() == 3);
  CHECK_SAYS(list_as_worker({"--rename-command", "HELLO", ""}).status(), "+cluster|slots");
}

}  // namespace
}  // namespace test

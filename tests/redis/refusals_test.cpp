#include <absl/strings/str_split.h>

#include <atomic>

#include "servers.hpp"
#include "store_support.hpp"
#include "values.hpp"

namespace test {
namespace {

/// Returns the permissions in the row of the manual's table that starts with `who`.
std::vector<std::string> PermissionsFor(const std::string& who) {
  const std::string manual = ReadFile(fs::path(std::getenv("HOTFORGE_TEST_SOURCE")) / "../docs/redis.md");
  const std::size_t row = manual.find("\n| " + who);
  REQUIRE(row != std::string::npos);
  const std::size_t start = manual.find("| `+", row) + 3;
  std::string permissions = manual.substr(start, manual.find('`', start) - start);
  std::erase(permissions, '\\');
  return absl::StrSplit(permissions, ' ');
}

/// Returns the command that lets the user `worker` do what these rows of the manual list, and nothing else.
std::vector<std::string> WorkerWith(const std::vector<std::string>& rows) {
  std::vector<std::string> words{"ACL", "SETUSER", "worker", "reset", "on", ">pw", "~hotforge:*"};
  for (const std::string& row : rows) std::ranges::copy(PermissionsFor(row), std::back_inserter(words));
  return words;
}

TEST_CASE("the permissions in the manual are all that programs need") {
  const RedisServer server;
  const std::string url = server.Url("worker:pw@");
  REQUIRE(server.Cli(WorkerWith({"A program", "A database"})) == "OK");
  CHECK(CompilesOfEightProcesses([&] { return OpenRedis(url + "/1"); }) == 50);
  CHECK(server.Cli({"-n", "1", "DBSIZE"}) == "50");

  REQUIRE(Run(OpenRedis(server.Url())).CompilesFor(1, 2) == 2);
  REQUIRE(server.Cli(WorkerWith({"With `read_only`"})) == "OK");
  CHECK(Run(OpenRedis(url, {.records = {.read_only = true}})).CompilesFor(1, 3) == 1);
  CHECK(server.Cli({"ACL", "LOG"}).empty());
}

TEST_CASE("the permissions in the manual are all that a cluster needs, during a migration too") {
  RedisCluster nodes;
  nodes.CliOnAll(WorkerWith({"A program", "A cluster"}));
  const std::string url = nodes[0].Url("worker:pw@");
  REQUIRE(Run(OpenRedis(url)).CompilesFor(1, 30) == 30);
  nodes.StartMoving(nodes[0].Cli({"RANDOMKEY"}), 0, 1);
  CHECK(Run(OpenRedis(url)).CompilesFor(1, 30) == 0);
  for (std::size_t i = 0; i < 3; ++i) CHECK(nodes[i].Cli({"ACL", "LOG"}).empty());

  nodes.CliOnAll(WorkerWith({"A program", "A cluster", "The tool"}));
  CHECK(OpenRedis(url)->bytes().List().value().size() == 30);

  nodes.CliOnAll(WorkerWith({"A program"}));
  const Run without_asking(OpenRedis(url));
  CHECK(without_asking.CompilesFor(1, 30) == 1);
  CHECK_SAYS(without_asking.warnings->Get().at(0), "'asking' command");
}

TEST_CASE("the permissions in the manual let the tool do all its work, and keep the ages") {
  const RedisServer server;
  const bool has_no_touch = server.Cli({"CLIENT", "NO-TOUCH", "ON"}) == "OK";
  REQUIRE(server.Cli(WorkerWith({"The tool", has_no_touch ? "Keeping ages" : "The same"})) == "OK");
  const auto store = OpenRedis(server.Url("worker:pw@"));
  REQUIRE(PutValues(*store, 1) == 1);
  const std::string key = "hotforge:" + ValueKey(0);
  server.SetAge(key, "IDLETIME", 5000);
  CHECK(store->bytes().List().value().size() == 1);
  CHECK(store->bytes().Get(ValueKey(0), hotforge::ByteStore::Access::kInspect).value() == "0");
  CHECK(std::stoi(server.Cli({"OBJECT", "IDLETIME", key})) > 4900);
  CHECK_OK(store->bytes().Remove(ValueKey(0)));
}

TEST_CASE("whoever may take a lock can release it") {
  const RedisServer server;
  const auto other = OpenRedis(server.Url());
  for (const char* denied : {"-@scripting", "-del", "-get"}) {
    CAPTURE(denied);
    REQUIRE(server.Cli({"ACL", "SETUSER", "worker", "reset", "on", ">pw", "~*", "+@all", denied}) == "OK");
    auto lock = OpenRedis(server.Url("worker:pw@"))->bytes().TryLock(ValueKey(0)).value();
    CHECK(other->bytes().TryLock(ValueKey(0)).value() == nullptr);
    lock.reset();
    CHECK(other->bytes().TryLock(ValueKey(0)).value() != nullptr);
  }
}

TEST_CASE("a lock is released though the write before it failed") {
  const RedisServer server({"--proto-max-bulk-len", "1mb"});
  const auto store = OpenRedis(server.Url(), {.retry_delay = 1min});
  auto lock = store->bytes().TryLock(ValueKey(0)).value();
  CHECK_SAYS(store->bytes().Put(ValueKey(0), std::string(std::size_t{32} << 20, 'x')), "raise its proto-max-bulk-len");
  lock.reset();
  CHECK(server.Cli({"DBSIZE"}) == "0");
}

TEST_CASE("a missing permission or password is named") {
  const RedisServer server({"--user", "worker", "on", ">pw", "~*", "+get"});
  CHECK_SAYS(TryRedis(server.Url("worker:pw@")), "docs/redis.md lists the permissions");
  CHECK_SAYS(TryRedis(server.Url("worker:pw@") + "/1"), "'select' command");
  CHECK_SAYS(TryRedis(server.Url(":pw@")), "default user has no password");
  server.Cli({"CONFIG", "SET", "requirepass", "pw"});
  CHECK_SAYS(TryRedis(server.Url()), "put a password in the URL");
}

TEST_CASE("a server with no room for a client says so, and is used once it has room") {
  const RedisServer server({"--maxclients", "1", "--user", "worker", "on", ">pw", "~*", "+@all"});
  auto occupant = OpenRedis(server.Url());
  REQUIRE(PutValues(*occupant, 1) == 1);
  for (const std::string& url : {server.Url(), server.Url("worker:pw@"), server.Url() + "/1"}) {
    CHECK_SAYS(TryRedis(url), "UNAVAILABLE");
    CHECK_SAYS(TryRedis(url), "max number of clients reached");
  }
  const auto store = OpenRedis(server.Url("worker:pw@"), {.retry_delay = 10ms});
  CHECK(CountHits(*store, 1) == 0);
  occupant.reset();
  CHECK(Eventually([&] { return CountHits(*store, 1) == 1; }));
}

TEST_CASE("a server that turns clients away is asked once for 100 keys, with a password or without") {
  const std::vector<std::pair<std::string, std::string>> replies{
      {"-ERR max number of clients + cluster connections reached\r\n", "maxclients"},
      {"-LOADING Redis is loading the dataset in memory\r\n", "LOADING"},
      {"-BUSY Redis is busy running a script.\r\n", "BUSY"},
      {"-DENIED Redis is running in protected mode\r\n", "protected mode"},
      {"-NOAUTH Authentication required.\r\n", "NOAUTH"}};
  for (const auto& reply : replies) {
    for (const char* login : {"", ":pw@"}) {
      std::atomic<int> requests = 0;
      const MockServer server([&](int socket) {
        while (!Receive(socket).empty()) ++requests, SendAll(socket, reply.first);
      });
      const Run run(OpenRedis(server.Url(login), {.retry_delay = 1min}));
      CHECK(run.CompilesFor(1, 100) == 100);
      CHECK(requests == 1);
      CHECK_SAYS(run.warnings->Get().at(0), reply.second);
    }
  }
}

}  // namespace
}  // namespace test

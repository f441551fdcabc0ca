#include <sys/socket.h>

#include <hotforge/redis/store.hpp>
#include <hotforge/testing/store_laws.hpp>

#include "servers.hpp"
#include "store_support.hpp"

namespace test {
namespace {

using hotforge::RedisOptions;
using hotforge::RedisStore;

std::shared_ptr<RedisStore> Open(const std::string& url, RedisOptions options = {}) {
  return RedisStore::Create(url, std::move(options)).value();
}

TEST_CASE("Redis keeps the store laws, and a second run compiles nothing") {
  const RedisServer server;
  server.Cli({"SET", "hotforge:mine", "1"});
  CHECK_OK(hotforge::testing::CheckStoreLaws(Open(server.Url())->bytes()));
  CHECK_OK(hotforge::testing::CheckStoreLaws(Open(server.Url(), {.prefix = "[a]*?\\"})->bytes()));
  CHECK(Run(Open(server.Url())).CompilesFor(1, 3) == 3);
  CHECK(Run(Open(server.Url())).CompilesFor(1, 3) == 0);
  CHECK(Run(Open(server.Url() + "/2")).CompilesFor(1, 3) == 3);
  CHECK(server.Cli({"-n", "2", "DBSIZE"}) == "3");
  CHECK(Run(Open(server.Url(), {.records = {.secret = "new"}})).CompilesFor(1, 3) == 3);
}

TEST_CASE("a record expires unless it is used, and a damaged one is replaced") {
  const RedisServer server;
  const auto store = Open(server.Url(), {.expiry = 1h});
  REQUIRE(Run(store).CompilesFor(1, 1) == 1);
  const std::string key = server.Cli({"KEYS", "*"});
  CHECK(std::stoi(server.Cli({"TTL", key})) > 3500);
  server.Cli({"EXPIRE", key, "600"});
  CHECK(store->bytes().List().value().at(0).last_used < std::chrono::system_clock::now() - 49min);
  CHECK(Run(store).CompilesFor(1, 1) == 0);
  CHECK(std::stoi(server.Cli({"TTL", key})) > 3500);
  server.Cli({"SETRANGE", key, "40", "damage"});
  CHECK(Run(store).CompilesFor(1, 1) == 1);
  CHECK(Run(store).CompilesFor(1, 1) == 0);
}

TEST_CASE("a URL carries a user and a password, which no message shows") {
  const RedisServer server({"--requirepass", "p@ss:w/rd", "--user", "worker", "on", ">hunter2", "~*", "+@all"});
  CHECK(Run(Open(server.Url(":p%40ss%3Aw%2Frd@"))).CompilesFor(1, 1) == 1);
  CHECK(Run(Open(" " + server.Url("worker:hunter2@") + "/\n")).CompilesFor(1, 1) == 0);
  const Run refused(Open(server.Url("worker:hunter3@")));
  CHECK(refused.CompilesFor(1, 1) == 1);
  CHECK(refused.warnings->Get() ==
        std::vector{server.Url() + "/0: the server refused the user or password; calls go on without it"});
  for (const char* url : {"redis://:hunter2@", "http://:hunter2@127.0.0.1", "redis://:hunter2@127.0.0.1:0",
                          "redis://:hunter2@127.0.0.1/x", "redis://:hunter2/@127.0.0.1", "redis://:hunter2 @127.0.0.1",
                          "rediss://:hunter2@127.0.0.1/x", ""}) {
    const absl::Status status = RedisStore::Create(url).status();
    CHECK_MESSAGE((!status.ok() && status.ToString().find("hunter2") == std::string::npos), std::string(url));
  }
}

TEST_CASE("eight processes compile each key once, though forked with a connection open") {
  const RedisServer server;
  const auto store = Open(server.Url());
  REQUIRE(Run(store).CompilesFor(0, 0) == 1);
  CHECK(CompilesOfEightProcesses([&] { return store; }) == 50);
  CHECK(server.Cli({"DBSIZE"}) == "51");
}

TEST_CASE("a dead holder's lease runs out, and a late holder does not free its successor's") {
  const RedisServer server;
  const auto brief = Open(server.Url(), {.lease = 100ms});
  CHECK(ExitCodeOf(SignalDuringCompile(brief, SIGKILL)) == -SIGKILL);
  const Run next(brief);
  CHECK(next.CompilesFor(1, 1) == 1);
  CHECK(next.warnings->Get().empty());

  auto late = brief->Lock({}).value();
  const auto successor = Open(server.Url())->Lock({}).value();
  late.reset();
  CHECK(brief->bytes().TryLock(hotforge::detail::StoreKeyOf({})).value() == nullptr);
}

TEST_CASE("a server that restarts or is full fails no call") {
  RedisServer server;
  const Run run(Open(server.Url(), {.retry_delay = 0s}));
  REQUIRE(run.CompilesFor(1, 1) == 1);
  server.Stop();
  server.Start();
  CHECK(run.CompilesFor(2, 2) == 2);
  CHECK(run.cache.Stats().store_errors == 0);
  server.Cli({"CONFIG", "SET", "maxmemory", "1"});
  CHECK(run.CompilesFor(3, 3) == 3);
  CHECK_SAYS(run.warnings->Get().at(0), "OOM");
}

TEST_CASE("a server that closes during a large write raises no signal, and is used again later") {
  const RedisServer server({"--proto-max-bulk-len", "1mb"});
  const auto store = Open(server.Url(), {.retry_delay = 20ms});
  CHECK_FALSE(store->Put({{}, std::string(std::size_t{32} << 20, 'x')}).ok());
  struct sigaction handler{};
  sigaction(SIGPIPE, nullptr, &handler);
  CHECK((handler.sa_handler == SIG_DFL));
  CHECK(Eventually([&] { return store->Put({{}, "small"}).ok(); }));
}

TEST_CASE("a server that never answers, trickles or talks nonsense costs one timeout for 100 keys") {
  const std::vector<std::function<void(int)>> behaviours{
      AwaitClose,
      [](int socket) {
        for (std::string_view bytes = "$99999\r\n"; send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL) > 0;
             bytes = "x")
          usleep(5000);
      },
      [](int socket) { SendAll(socket, "HTTP/1.1 400\r\n"), AwaitClose(socket); }};
  for (const auto& behaviour : behaviours) {
    std::atomic<int> connections = 0;
    const MockServer server([&](int socket) { ++connections, behaviour(socket); });
    const Run run(Open(server.Url(), {.timeout = 50ms, .retry_delay = 1min}));
    CHECK(run.CompilesFor(1, 100) == 100);
    CHECK(Eventually([&] { return connections == 1; }));
    CHECK(run.warnings->Get().size() == 1);
  }
}

TEST_CASE("a cluster's redirects are followed, during a migration too") {
  RedisCluster nodes;
  const Run first(Open(nodes[0].Url()));
  CHECK(first.CompilesFor(1, 30) == 30);
  CHECK(first.warnings->Get().empty());
  for (std::size_t i = 0; i < 3; ++i) CHECK(nodes[i].Cli({"DBSIZE"}) != "0");
  CHECK(Open(nodes[1].Url())->bytes().List().value().size() == 30);

  const std::string key = nodes[0].Cli({"RANDOMKEY"});
  nodes.StartMoving(key, 0, 1);
  REQUIRE(nodes[0].Cli({"GET", key}).starts_with("ASK"));
  CHECK(Run(Open(nodes[2].Url())).CompilesFor(1, 30) == 0);
}

TEST_CASE("the tool copies between a directory and Redis" *
          doctest::skip(std::getenv("HOTFORGE_TEST_TOOL") == nullptr)) {
  const RedisServer server;
  const TemporaryDirectory folder;
  const auto tool = [](std::vector<std::string> words) {
    words.insert(words.begin(), std::getenv("HOTFORGE_TEST_TOOL"));
    return InChild([&] { return Exec(words); }).exit_code;
  };
  REQUIRE(Run(Open(server.Url())).CompilesFor(1, 3) == 3);
  CHECK(tool({"copy", "--store", server.Url(), "--to", folder.path()}) == 0);
  CHECK(tool({"clear", "--store", server.Url()}) == 0);
  CHECK(server.Cli({"DBSIZE"}) == "0");
  CHECK(tool({"copy", "--store", folder.path(), server.Url()}) == 0);
  CHECK(Run(Open(server.Url())).CompilesFor(1, 3) == 0);

  const std::string other = server.Url() + "/1";
  CHECK(tool({"copy", "--store", folder.path(), other, "--redis-prefix", "own:", "--redis-expiry", "2h"}) == 0);
  const std::string key = server.Cli({"-n", "1", "RANDOMKEY"});
  CHECK(key.starts_with("own:"));
  CHECK(std::stoi(server.Cli({"-n", "1", "TTL", key})) == doctest::Approx(7200).epsilon(0.05));
}

}  // namespace
}  // namespace test

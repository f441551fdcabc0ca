#include "relay.hpp"
#include "store_support.hpp"
#include "values.hpp"

namespace test {
namespace {

int AgeOf(const RedisServer& server, const std::string& key, const std::string& measure = "IDLETIME") {
  return std::stoi(server.Cli({"OBJECT", measure, key}));
}

/// Does what the tool does to look at the first value.
void ListAndInspect(const hotforge::RedisStore& store) {
  REQUIRE(store.bytes().List().value().at(0).bytes == 1);
  REQUIRE(store.bytes().Get(ValueKey(0), hotforge::ByteStore::Access::kInspect).value() == "0");
}

TEST_CASE("no command of the tool makes a record look used" *
          doctest::skip(std::getenv("HOTFORGE_TEST_TOOL") == nullptr)) {
  const RedisServer server;
  const TemporaryDirectory folder;
  REQUIRE(Run(OpenRedis(server.Url(), {.expiry = 1h})).CompilesFor(1, 1) == 1);
  const std::string key = server.Cli({"RANDOMKEY"});
  const std::string digits = key.substr(key.find(':') + 1);
  server.SetAge(key, "IDLETIME", 5000);
  const std::vector<std::vector<std::string>> commands{{"list"},
                                                       {"stats"},
                                                       {"verify"},
                                                       {"show", digits},
                                                       {"diff", digits, digits},
                                                       {"prune", "--damaged"},
                                                       {"copy", folder.path()}};
  for (std::vector<std::string> words : commands) {
    CAPTURE(words[0]);
    words.insert(words.begin(), {std::getenv("HOTFORGE_TEST_TOOL"), "--store", server.Url()});
    CHECK(InChild([&] { return Exec(words); }).exit_code == 0);
    CHECK(AgeOf(server, key) > 4900);
  }
  CHECK(std::stoi(server.Cli({"TTL", key})) == doctest::Approx(3600).epsilon(0.05));

  INFO("a program's read is a use, even if it may not write");
  CHECK(Run(OpenRedis(server.Url(), {.records = {.read_only = true}})).CompilesFor(1, 1) == 0);
  CHECK(AgeOf(server, key) < 4900);
}

TEST_CASE("inspecting keeps a count of uses and a key that never expires, and logs no write") {
  const RedisServer server(
      {"--maxmemory-policy", "allkeys-lfu", "--lfu-log-factor", "0", "--lfu-decay-time", "0", "--appendonly", "yes"});
  const auto store = OpenRedis(server.Url());
  const std::string key = "hotforge:" + ValueKey(0);
  server.Cli({"SET", key, "0"});
  server.SetAge(key, "FREQ", 20);
  const auto log_size = [&] {
    const std::string info = server.Cli({"INFO", "persistence"});
    return std::stoi(info.substr(info.find(':', info.find("aof_current_size")) + 1));
  };
  const int logged = log_size();
  ListAndInspect(*store);
  CHECK(store->bytes().Get(ValueKey(1), hotforge::ByteStore::Access::kInspect).value() == std::nullopt);
  CHECK(AgeOf(server, key, "FREQ") == 20);
  CHECK(server.Cli({"TTL", key}) == "-1");
  CHECK(log_size() == logged);
  CHECK(CountHits(*store, 1) == 1);
  CHECK(AgeOf(server, key, "FREQ") > 20);
}

TEST_CASE("a user who cannot keep the ages can still inspect") {
  const RedisServer server;
  REQUIRE(PutValues(*OpenRedis(server.Url()), 1) == 1);
  for (const char* denied : {"-eval", "-object", "-restore"}) {
    REQUIRE(server.Cli({"ACL", "SETUSER", "worker", "reset", "on", ">pw", "~*", "+@all", "-client", denied}) == "OK");
    server.SetAge("hotforge:" + ValueKey(0), "IDLETIME", 5000);
    ListAndInspect(*OpenRedis(server.Url("worker:pw@")));
  }
}

TEST_CASE("a server that accepts NO-TOUCH gets no script, and has it turned off before a use") {
  const RedisServer server;
  Lines switches;
  const MockServer newer_server = Relay(server, [&](std::string_view request) {
    if (request.find("NO-TOUCH") == std::string_view::npos) return Fate::kDeliver;
    switches.Add(request.ends_with("ON\r\n") ? "on" : "off");
    return Fate::kAnswerOk;
  });
  const auto store = OpenRedis(newer_server.Url());
  REQUIRE(PutValues(*store, 1) == 1);
  ListAndInspect(*store);
  CHECK(switches.Get() == std::vector<std::string>{"on"});
  CHECK(CountHits(*store, 1) == 1);
  CHECK(switches.Get() == std::vector<std::string>{"on", "off"});
  CHECK(server.Cli({"INFO", "commandstats"}).find("eval") == std::string::npos);
}

}  // namespace
}  // namespace test

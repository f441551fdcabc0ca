#include <hotforge/redis/store.hpp>

#include "host_checks.hpp"
#include "servers.hpp"

namespace test {
namespace {

TEST_CASE("a cancelled thread finishes a Redis store's operations, and ends while it waits for a lock") {
  const RedisServer server;
  CheckCancellation([&] { return hotforge::RedisStore::Create(server.Url()).value(); });
}

TEST_CASE("a Redis store needs little stack" * doctest::skip(kSanitized)) {
  const RedisServer server;
  CHECK(StackBytesUsed([&] { return hotforge::RedisStore::Create(server.Url()).value(); }) < 12 * 1024);
}

}  // namespace
}  // namespace test

// It uses what version 0.2.0 added to the Redis store. Creating a store makes no connection.
#include <hotforge/redis/store.hpp>

#include "../7efb82c/check.hpp"

int main() {
  Must(hotforge::RedisStore::Create("rediss://user:password@localhost:6380/1"));
  const hotforge::RedisOptions options{.tls_ca_file = "missing.pem", .tls_cert_file = "", .tls_key_file = ""};
  Check(!hotforge::RedisStore::Create("rediss://localhost", options).ok());
}

// Uses the package `hotforge-redis`. The server must be empty at the start.
#pragma once

#include <chrono>
#include <hotforge/redis/store.hpp>
#include <memory>

#include "check.hpp"

namespace redis_part {

inline void Run(const char* url) {
  using namespace std::chrono_literals;
  const hotforge::RedisOptions options{.prefix = "pinned:",
                                       .timeout = 20s,
                                       .expiry = 1h,
                                       .lease = 20s,
                                       .retry_delay = 1s,
                                       .max_retry_delay = 2s,
                                       .records = {.secret = "secret"}};
  const std::shared_ptr<hotforge::RedisStore> store = Must(hotforge::RedisStore::Create(url, options));
  const hotforge::Record record{.identity = {{"a", "b"}}, .artifact = "code", .name = "name"};
  Check(!store->Get(record.identity).record && Must(store->Lock(record.identity)) != nullptr);
  Check(Must(store->Put(record)) && Must(store->bytes().List()).size() == 1);

  const std::shared_ptr<hotforge::Store> second = Must(hotforge::RedisStore::Create(url, options));
  Check(second->Get(record.identity).record == record);
  Check(!Must(hotforge::RedisStore::Create(url))->Get(record.identity).record);
  Check(!hotforge::RedisStore::Create("not a URL").ok());
}

}  // namespace redis_part

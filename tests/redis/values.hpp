#pragma once

#include <hotforge/redis/store.hpp>
#include <memory>
#include <string>

// Numbered values, for tests that use a Redis store without a cache.
namespace test {

inline std::shared_ptr<hotforge::RedisStore> OpenRedis(const std::string& url, hotforge::RedisOptions options = {}) {
  return hotforge::RedisStore::Create(url, std::move(options)).value();
}

inline std::string ValueKey(int number) { return hotforge::detail::StoreKeyOf({{"n", std::to_string(number)}}); }

/// Opens a store and writes one value, and returns the first error of either.
inline absl::Status TryRedis(const std::string& url, hotforge::RedisOptions options = {}) {
  const auto store = hotforge::RedisStore::Create(url, std::move(options));
  return store.ok() ? (*store)->bytes().Put(ValueKey(0), "0") : store.status();
}

/// Writes the values below `count`, and returns how many writes worked.
inline int PutValues(const hotforge::RedisStore& store, int count) {
  int written = 0;
  for (int i = 0; i < count; ++i) written += store.bytes().Put(ValueKey(i), std::to_string(i)).ok() ? 1 : 0;
  return written;
}

/// Uses the values below `count`, and returns how many were found.
inline int CountHits(const hotforge::RedisStore& store, int count) {
  int hits = 0;
  for (int i = 0; i < count; ++i) {
    const auto held = store.bytes().Get(ValueKey(i), hotforge::ByteStore::Access::kUse);
    hits += held.ok() && *held == std::to_string(i) ? 1 : 0;
  }
  return hits;
}

}  // namespace test

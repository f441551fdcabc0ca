#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include <atomic>
#include <hotforge/detail/host/cancellation.hpp>
#include <hotforge/redis/store.hpp>
#include <set>

#include "client.hpp"
#include "inspector.hpp"
#include "lock.hpp"

namespace hotforge {
namespace redis {
namespace {

/// Keeps each value as a Redis string, which expires `RedisOptions::expiry` after its last use. It touches only keys
/// that start with the prefix. Any thread may call it, and cannot be cancelled during an operation.
class RedisBytes final : public ByteStore {
 public:
  explicit RedisBytes(std::shared_ptr<Client> client) : client_(std::move(client)), inspector_(*client_) {}

  [[nodiscard]] std::string Location() const override { return client_->Location(); }

  absl::StatusOr<std::optional<std::string>> Get(const std::string& key, Access access) override {
    const detail::DeferCancellation defer_cancellation;
    const std::string name = NameOf(key);
    const auto reply = access == Access::kUse ? GetAndRenew(name) : inspector_.Read("GET", name);
    if (!reply.ok()) return reply.status();
    if ((*reply)->type != REDIS_REPLY_STRING) return std::nullopt;
    return std::string(TextOf(**reply));
  }

  absl::Status Put(const std::string& key, std::string_view bytes) override {
    const detail::DeferCancellation defer_cancellation;
    const std::string name = NameOf(key);
    return client_->Run(name, {"SET", name, bytes, "PX", Milliseconds(options().expiry)}).status();
  }

  absl::Status Remove(const std::string& key) override {
    const detail::DeferCancellation defer_cancellation;
    const std::string name = NameOf(key);
    return client_->Run(name, {"DEL", name}).status();
  }

  absl::StatusOr<std::vector<Item>> List() override {
    const detail::DeferCancellation defer_cancellation;
    const auto primaries = client_->Primaries();
    if (!primaries.ok()) return primaries.status();
    std::set<std::string> keys;  // A scan may repeat one.
    for (const Address& address : *primaries) {
      if (absl::Status status = Scan(address, keys); !status.ok()) return status;
    }
    inspector_.Start();
    std::vector<Item> items;
    for (const std::string& key : keys) {
      const std::string name = NameOf(key);
      const auto size = inspector_.Read("STRLEN", name);
      const auto left = size.ok() ? inspector_.Read("PTTL", name) : size.status();
      if (!left.ok()) return left.status();
      constexpr long long kNoSuchKey = -2;
      if ((*left)->integer == kNoSuchKey) continue;
      // Each use renews the expiry, so the time to live tells when the last use was. The server's own idle time would
      // not do: a restart can lose it, and a server that evicts by frequency keeps none.
      const auto expiry = std::chrono::ceil<std::chrono::milliseconds>(options().expiry).count();
      const std::chrono::milliseconds idle((*left)->integer < 0 ? 0
                                                                : std::max<long long>(expiry - (*left)->integer, 0));
      items.push_back({key, static_cast<std::uint64_t>((*size)->integer), std::chrono::system_clock::now() - idle});
    }
    return items;
  }

  absl::StatusOr<std::unique_ptr<StoreLock>> TryLock(const std::string& key) override {
    const detail::DeferCancellation defer_cancellation;
    return TryToLock(client_, NameOf(key) + ":lock");
  }

 private:
  [[nodiscard]] const RedisOptions& options() const { return client_->options(); }
  [[nodiscard]] std::string NameOf(const std::string& key) const { return options().prefix + key; }

  /// Reads a value, and renews its expiry where that is allowed. GETEX counts as a write, so it is refused by a
  /// replica, by a server that cannot save, and to a user who may only read. After that, plain reads are used for a
  /// while.
  absl::StatusOr<Reply> GetAndRenew(const std::string& name) {
    if (Clock().Now() < renew_from_.load()) return client_->Run(name, {"GET", name});
    absl::StatusOr<Reply> reply = client_->Run(name, {"GETEX", name, "PX", Milliseconds(options().expiry)});
    if (!WasRefused(reply)) return reply;
    reply = client_->Run(name, {"GET", name});
    if (reply.ok()) renew_from_ = Clock().Now() + std::min(options().retry_delay, options().max_retry_delay);
    return reply;
  }

  /// Adds the store's keys on one server to `keys`.
  absl::Status Scan(const Address& address, std::set<std::string>& keys) {
    const std::string& prefix = options().prefix;
    const std::string pattern =
        absl::StrReplaceAll(prefix, {{"\\", "\\\\"}, {"*", "\\*"}, {"?", "\\?"}, {"[", "\\["}}) + '*';
    std::string cursor = "0";
    do {
      const auto reply = client_->RunAt(address, {"SCAN", cursor, "MATCH", pattern, "COUNT", "1000", "TYPE", "string"});
      if (!reply.ok()) return reply.status();
      const auto parts = ElementsOf(**reply);
      if (parts.size() != 2 || parts[1]->type != REDIS_REPLY_ARRAY) {
        return absl::UnavailableError(Location() + ": the answer to SCAN is malformed");
      }
      cursor = TextOf(*parts[0]);
      for (const redisReply* found : ElementsOf(*parts[1])) {
        const std::string_view name = TextOf(*found);
        if (name.starts_with(prefix) && IsStoreKey(name.substr(prefix.size())))
          keys.emplace(name.substr(prefix.size()));
      }
    } while (cursor != "0");
    return absl::OkStatus();
  }

  std::shared_ptr<Client> client_;
  Inspector inspector_;
  std::atomic<Duration> renew_from_{};
};

}  // namespace
}  // namespace redis

absl::StatusOr<std::shared_ptr<RedisStore>> RedisStore::Create(std::string_view url, RedisOptions options) {
  absl::StatusOr<redis::Url> parsed = redis::ParseUrl(url);
  if (!parsed.ok()) return parsed.status();
  constexpr std::chrono::years kLongest{100};
  for (const Duration time : {options.timeout, options.expiry, options.lease}) {
    if (time <= Duration::zero() || time > kLongest) {
      return absl::InvalidArgumentError(
          "a Redis store's timeout, expiry and lease must be above zero and at most 100 years");
    }
  }
  if (options.prefix.find_first_of("{}") != std::string::npos) {
    return absl::InvalidArgumentError(
        "a Redis store's prefix cannot have braces, which would put all keys on one node");
  }
  absl::StatusOr<redis::TlsContext> tls = redis::MakeTlsContext(*parsed, options);
  if (!tls.ok()) return tls.status();
  RecordOptions records = options.records;
  auto bytes = std::make_shared<redis::RedisBytes>(
      std::make_shared<redis::Client>(*std::move(parsed), std::move(options), *std::move(tls)));
  return std::shared_ptr<RedisStore>(new RedisStore(std::move(bytes), std::move(records)));
}

}  // namespace hotforge

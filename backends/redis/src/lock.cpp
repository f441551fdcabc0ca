#include "lock.hpp"

#include <hotforge/detail/host/cancellation.hpp>
#include <hotforge/store/detail/random_token.hpp>
#include <utility>

namespace hotforge::redis {
namespace {

/// A lock that has been taken. It belongs to the thread that took it.
class HeldLock final : public StoreLock {
 public:
  HeldLock(std::shared_ptr<Client> client, std::string name, std::string token)
      : client_(std::move(client)), name_(std::move(name)), token_(std::move(token)) {}
  HeldLock(const HeldLock&) = delete;
  HeldLock& operator=(const HeldLock&) = delete;

  // The lease may have run out, so this looks at the token first. A script could look and delete in one step, but many
  // servers allow none. Losing the race frees a successor's lock, which at worst lets a third process compile too.
  ~HeldLock() override {
    const detail::DeferCancellation defer_cancellation;
    const absl::StatusOr<Reply> holder = client_->Run(name_, {"GET", name_}, {.urgent = true});
    if (holder.ok() ? TextOf(**holder) != token_ : !WasRefused(holder)) return;
    if (!WasRefused(client_->Run(name_, {"DEL", name_}))) return;
    client_->Run(name_, {"SET", name_, token_, "XX", "PXAT", "1"}).IgnoreError();  // It expired in 1970.
  }

 private:
  std::shared_ptr<Client> client_;
  std::string name_;
  std::string token_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<StoreLock>> TryToLock(std::shared_ptr<Client> client, const std::string& name) {
  const std::string token = detail::RandomToken();
  const auto reply = client->Run(name, {"SET", name, token, "NX", "PX", Milliseconds(client->options().lease)});
  if (!reply.ok()) return reply.status();
  if ((*reply)->type == REDIS_REPLY_NIL) {
    // If a reply was lost, the command has run twice, and its first run took the lock.
    const absl::StatusOr<Reply> holder = client->Run(name, {"GET", name});
    if (!holder.ok() || TextOf(**holder) != token) return nullptr;
  }
  return std::make_unique<HeldLock>(std::move(client), name, token);
}

}  // namespace hotforge::redis

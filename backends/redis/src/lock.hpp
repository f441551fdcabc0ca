#pragma once

#include <hotforge/store.hpp>
#include <memory>
#include <string>

#include "client.hpp"

namespace hotforge::redis {

/// Takes the right to compile one key, or returns null if somebody else has it. The lock is the Redis key `name`, which
/// holds a random token. That key expires by itself, so a holder that dies blocks others only for
/// `RedisOptions::lease`. A user who may take the lock needs no further permission to release it.
absl::StatusOr<std::unique_ptr<StoreLock>> TryToLock(std::shared_ptr<Client> client, const std::string& name);

}  // namespace hotforge::redis

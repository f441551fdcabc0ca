#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

#include "client.hpp"

namespace hotforge::redis {

/// Reads keys without changing the age or the count of uses by which a full server chooses what to evict. Any thread
/// may call it.
///
/// It reads plainly until `Start`, which a listing calls. Without a listing, a store inspects only a value that it is
/// about to replace, or one that a read-only program is about to run, and the server should count that as a use.
class Inspector {
 public:
  /// The client must outlive the inspector.
  explicit Inspector(Client& client) : client_(client) {}

  /// Makes later reads use the best way that the server allows.
  void Start() { way_ = Way::kNoTouch; }
  /// Runs a command that reads the key `name`, and has no other argument.
  absl::StatusOr<Reply> Read(std::string_view verb, const std::string& name);

 private:
  /// The ways to read, with the best first.
  enum class Way : std::uint8_t {
    kNoTouch,  // `CLIENT NO-TOUCH`, which came with Redis 7.2.
    kScript,   // A script that reads the key, and then puts its age back.
    kPlain,
  };

  absl::StatusOr<Reply> ReadBy(Way way, std::string_view verb, const std::string& name);

  Client& client_;
  std::atomic<Way> way_ = Way::kPlain;
};

}  // namespace hotforge::redis

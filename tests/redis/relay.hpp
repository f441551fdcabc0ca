#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "servers.hpp"

namespace test {

/// What a relay does with one request.
enum class Fate : std::uint8_t {
  kDeliver,
  kAnswerOk,     ///< The server never sees it.
  kReset,        ///< The connection is reset before the server sees it.
  kSwallow,      ///< The connection stays open, but carries nothing more.
  kResetOnReply  ///< The server runs it, and then the connection is reset.
};

/// Returns a mock that stands for the network in front of `server`. It carries one connection at a time, and only
/// requests and replies that are short enough to arrive whole. `decide` runs on its thread.
MockServer Relay(const RedisServer& server, const std::function<Fate(std::string_view request)>& decide);

}  // namespace test

#pragma once

#include <memory>
#include <random>
#include <string>

namespace hotforge::detail {

/// Returns 128 random bits as digits and dashes, for a name that no other thread, process or machine will choose.
inline std::string RandomToken() {
  const auto device = std::make_unique<std::random_device>();  // It takes 5 kB, and the caller's stack may be small.
  std::string token = std::to_string((*device)());
  for (int i = 1; i < 4; ++i) token.append("-").append(std::to_string((*device)()));
  return token;
}

}  // namespace hotforge::detail

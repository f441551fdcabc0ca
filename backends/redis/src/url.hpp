#pragma once

#include <absl/status/statusor.h>

#include <compare>
#include <string>
#include <string_view>

namespace hotforge::redis {

struct Address {
  std::string host;
  int port = 6379;

  [[nodiscard]] std::string ToString() const;
  auto operator<=>(const Address&) const = default;
};

struct Login {
  std::string user;
  std::string password;
  int database = 0;
};

struct Url {
  Address address;
  Login login;
};

/// Its errors quote nothing of `text`, where a password could be anywhere.
absl::StatusOr<Url> ParseUrl(std::string_view text);

}  // namespace hotforge::redis

#pragma once

#include <absl/status/statusor.h>

#include <compare>
#include <string>
#include <string_view>

namespace hotforge::redis {

/// Where a server listens. The host is a name or a numeric address.
struct Address {
  std::string host;
  int port = 6379;

  [[nodiscard]] std::string ToString() const;
  auto operator<=>(const Address&) const = default;
};

/// What each new connection sends before its first command. An empty user or password is not sent.
struct Login {
  std::string user;
  std::string password;
  int database = 0;
};

/// The parts of a `redis://` or `rediss://` URL. In a cluster, the address is that of the first node to ask.
struct Url {
  Address address;
  Login login;
  bool tls = false;
};

/// Parses a URL. No error quotes any of `text`, since a malformed URL could have its password anywhere.
absl::StatusOr<Url> ParseUrl(std::string_view text);

}  // namespace hotforge::redis

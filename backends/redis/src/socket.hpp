#pragma once

#include <netdb.h>
#include <sys/types.h>

#include <hotforge/clock.hpp>
#include <memory>
#include <utility>

#include "transport.hpp"
#include "url.hpp"

namespace hotforge::redis {

/// A TCP connection that is closed on `exec`. A signal does not make a call fail, nor lengthen its wait.
class Socket final : public Transport {
 public:
  /// Tries the host's addresses in turn. The timeout covers them all, and starts once the name has been looked up.
  static absl::StatusOr<std::unique_ptr<Socket>> Connect(const Address& address, Duration timeout);
  ~Socket() override;

  absl::Status Write(std::string_view bytes, Deadline deadline) override;
  absl::StatusOr<std::size_t> Read(std::span<char> buffer, Deadline deadline) override;
  [[nodiscard]] std::string_view AdviceIfNeverAnswered() const override;

 private:
  Socket() = default;

  absl::Status Open(const addrinfo& target, Deadline deadline);
  [[nodiscard]] absl::Status Await(short event, Deadline deadline) const;

  int descriptor_ = -1;
  std::pair<dev_t, ino_t> file_;  // It tells the socket from a later file with the same descriptor.
};

}  // namespace hotforge::redis

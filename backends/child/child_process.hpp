#pragma once

#include <absl/status/statusor.h>
#include <sys/types.h>

#include <chrono>
#include <cstddef>
#include <hotforge/backend.hpp>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "descriptor.hpp"

namespace hotforge::child {

/// Says when to stop waiting for a child: `timeout` after it was made, or on a cancellation. It never changes.
struct Patience {
  Patience(Duration limit, const Cancellation& given);

  Duration timeout;
  std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::now();
  const Cancellation& cancellation;
};

/// A program that this process has started, and exchanges messages with. Its standard input is a socket, what it prints
/// is kept for error messages, and it has no other descriptor. Destroying this kills it. One thread may use it at a
/// time, with cancellation deferred.
///
/// Nothing here depends on `SIGCHLD`, or on being the one who waits for the child. In a forked copy of this process, it
/// leaves the child alone.
class ChildProcess {
 public:
  /// How a child ended.
  struct Ending {
    std::optional<int> signal;  // Both are unknown if the host has waited for the child itself.
    std::optional<int> exit_code;
    std::string printed;
  };

  /// Does the set-up that a fork must not interrupt.
  static void Prepare();
  /// Fails with `ResourceExhausted` if a later try may work.
  static absl::StatusOr<std::unique_ptr<ChildProcess>> Start(const std::string& path, const std::string& role);

  explicit ChildProcess(std::string path) : path_(std::move(path)) {}
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  [[nodiscard]] const std::string& path() const { return path_; }

  /// Says whether it is this process's child, is alive, and has sent nothing unasked.
  [[nodiscard]] bool IsIdle() const;

  /// Both fail with `Unavailable` if the child has gone, and with `DeadlineExceeded` or `Cancelled` by `patience`.
  absl::Status Send(std::string_view message, const Patience& patience);
  absl::StatusOr<std::string> Receive(std::size_t most_bytes, const Patience& patience);

  void ForgetWhatItPrinted();

  /// Kills the child and all that it has started, unless it has ended, and waits for it.
  Ending End();

 private:
  absl::Status Await(short events, const Patience& patience);
  void ReadWhatItPrinted();

  std::string path_;
  pid_t parent_ = getpid();
  pid_t child_ = 0;
  Descriptor handle_;  // It is a pidfd. Once the host has waited for the child, another process may get its number.
  Descriptor socket_;
  Descriptor output_;
  std::string printed_;
};

}  // namespace hotforge::child

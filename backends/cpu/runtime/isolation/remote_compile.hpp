#pragma once

#include <absl/status/statusor.h>

#include <hotforge/cpu/options.hpp>
#include <string>

#include "child_process.hpp"
#include "protocol.hpp"

namespace hotforge::cpu::detail {

/// The host's side of one compile by one child, as protocol.hpp lays it out. It borrows all that it is given, and only
/// the compiling thread uses it. After an error from either method, the child has been ended.
class RemoteCompile {
 public:
  RemoteCompile(ChildProcess& child, const Options& options, const Patience& patience)
      : child_(child), options_(options), patience_(patience) {}

  /// Sends the job, and waits until the child has taken it. A new child's release is checked first.
  absl::Status Start(const std::string& job, bool is_new_child);

  /// Gives the child the modules that it asks for. It returns a reply of the kind `kCompiled` or `kFailed`.
  absl::StatusOr<Reply> Finish(const Request& request);

 private:
  absl::Status CheckGreeting();
  absl::StatusOr<Reply> NextReply();
  /// Ends the child, and turns an error of the channel into one for the user.
  absl::Status Fail(const absl::Status& cause);
  [[nodiscard]] std::string Name() const;

  ChildProcess& child_;
  const Options& options_;
  const Patience& patience_;
};

}  // namespace hotforge::cpu::detail

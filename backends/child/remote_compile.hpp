#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <optional>
#include <string>
#include <string_view>

#include "child_process.hpp"
#include "compiler_program.hpp"
#include "messages.hpp"

namespace hotforge::child {

/// Answers a question of the compiler's, with bytes that outlive the compile. It returns nothing if that makes no
/// sense.
using Answer = absl::FunctionRef<std::optional<std::string_view>(std::string_view question)>;

/// The host's side of one compile by one child, as messages.hpp lays it out. It borrows all that it is given, and only
/// the compiling thread uses it. After an error from either method, the child has been ended.
class RemoteCompile {
 public:
  RemoteCompile(ChildProcess& child, const CompilerProgram& program, const Patience& patience)
      : child_(child), program_(program), patience_(patience) {}

  /// Sends the job, and waits until the child has taken it. A new child's release is checked first.
  absl::Status Start(const std::string& job, bool is_new_child);

  /// Answers the child's questions. It returns a reply of the kind `kCompiled` or `kFailed`.
  absl::StatusOr<Reply> Finish(Answer answer);

 private:
  absl::Status CheckGreeting();
  absl::StatusOr<Reply> NextReply();
  /// Ends the child, and turns an error of the channel into one for the user.
  absl::Status Fail(const absl::Status& cause);
  [[nodiscard]] std::string Name() const;

  ChildProcess& child_;
  const CompilerProgram& program_;
  const Patience& patience_;
};

}  // namespace hotforge::child

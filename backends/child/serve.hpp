#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <chrono>
#include <string>
#include <string_view>

#include "compiler_program.hpp"

// This is the compiler's side of messages.hpp. Its process has one thread. If the host has gone, any of these functions
// ends the process, which has nothing to save.
namespace hotforge::child {

inline constexpr std::chrono::seconds kUsualIdleTime(5);

/// Returns only if a host has started this process, which from then on ends with that host. Otherwise it answers
/// `--version` or prints the usage, and exits.
void GreetHost(const CompilerProgram& program, int argc, char** argv);

/// Waits for a job, and replies with what `compile` makes of it. The process ends if none comes within `idle_time`.
void ServeOneJob(std::chrono::seconds idle_time,
                 absl::FunctionRef<absl::StatusOr<std::string>(std::string_view job)> compile);

/// Asks the host a question about the current job, and returns the answer.
std::string Ask(std::string question);

/// Sends an encoded Reply. It allocates nothing.
void Send(std::string_view message);

}  // namespace hotforge::child

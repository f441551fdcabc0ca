#pragma once

#include <absl/status/statusor.h>

#include <string>

namespace hotforge::cpu::detail {

/// Returns the absolute path for `Options::compiler`, or an error that says where it was looked for. It takes the
/// dynamic loader's lock, and is thread-safe.
absl::StatusOr<std::string> FindCompiler(const std::string& option);

}  // namespace hotforge::cpu::detail

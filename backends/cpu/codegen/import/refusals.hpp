#pragma once

#include <absl/status/status.h>

#include "base/target.hpp"
#include "base/workspace.hpp"

namespace hotforge::cpu::detail {

/// Refuses a user's IR if it has state or start-up code that compiled code cannot have, or would make LLVM abort.
absl::Status CheckSupported(const Workspace& workspace, const Target& target);

}  // namespace hotforge::cpu::detail

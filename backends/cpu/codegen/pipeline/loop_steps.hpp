#pragma once

#include <absl/status/status.h>

#include "base/workspace.hpp"
#include "exchange/request.hpp"
#include "import/call_follower.hpp"

// These two steps take the place of a kernel's for an interpreter's stepper or region; see region_profile.hpp. Only the
// compiling thread uses them.
namespace hotforge::cpu::detail {

/// Writes the adapter into the workspace's module, which must be empty.
absl::Status WriteLoopCode(Workspace& workspace, const Request& request, const Options& options,
                           CallFollower& follower);

absl::Status OptimizeLoopCode(Workspace& workspace, const Request& request, const Options& options,
                              CallFollower& follower);

}  // namespace hotforge::cpu::detail

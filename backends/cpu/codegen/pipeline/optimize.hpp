#pragma once

#include <absl/status/status.h>

#include <hotforge/cpu/options.hpp>

#include "base/workspace.hpp"
#include "exchange/request.hpp"
#include "import/call_follower.hpp"
#include "specialize/specializer.hpp"

namespace hotforge::cpu::detail {

/// Runs LLVM's optimizer, with Hotforge's own steps between its rounds. Only a kernel has a `follower`, and only one
/// with constants other than numbers has a `specializer`; otherwise those are null.
absl::Status Optimize(Workspace& workspace, const Request& request, const Options& options, CallFollower* follower,
                      specializer::Specializer* specializer);

}  // namespace hotforge::cpu::detail

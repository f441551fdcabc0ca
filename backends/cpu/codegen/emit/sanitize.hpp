#pragma once

#include "base/workspace.hpp"

namespace hotforge::cpu::detail {

/// Adds the checks of the address or thread sanitizer to the functions that have them in the host.
void Sanitize(Workspace& workspace);

}  // namespace hotforge::cpu::detail

#pragma once

#include <absl/status/status.h>

#include <string>

#include "base/workspace.hpp"

namespace hotforge::cpu::detail {

/// Makes the workspace's module from a user's IR, and verifies it. Bitcode loses its debug information.
absl::Status Parse(Workspace& workspace, const std::string& text_or_bitcode);

/// Fails if the module is invalid. If only the debug information is invalid, it drops that.
absl::Status Verify(llvm::Module& module);

}  // namespace hotforge::cpu::detail

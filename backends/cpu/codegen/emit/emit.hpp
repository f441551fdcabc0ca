#pragma once

#include <absl/status/statusor.h>

#include <string>

#include "base/workspace.hpp"

namespace hotforge::cpu::detail {

/// Generates an ELF object, which changes the module. The module must be in the workspace's context.
absl::StatusOr<std::string> EmitObject(Workspace& workspace, llvm::Module& module);

/// Generates assembly from a copy of the workspace's module.
absl::StatusOr<std::string> EmitAssembly(Workspace& workspace);

/// Generates PTX from the workspace's module, which that changes.
absl::StatusOr<std::string> EmitPtx(Workspace& workspace);

}  // namespace hotforge::cpu::detail

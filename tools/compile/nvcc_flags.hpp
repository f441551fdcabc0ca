#pragma once

#include <llvm/Support/Error.h>

#include <string>
#include <vector>

#include "compile_commands.hpp"

namespace hotforge::tools {

/// A compiler's command, with what concerns the GPU set apart.
struct SplitCommand {
  HostCommand host;
  std::vector<std::string> cuda_flags;  // They are Clang's.
};

/// Turns a command of nvcc's into the one that it would give the host's compiler, and flags that have Clang build the
/// same device code. Any other compiler's command stays as it is.
llvm::Expected<SplitCommand> SplitNvccCommand(const HostCommand& command);

}  // namespace hotforge::tools

#pragma once

#include <llvm/Support/Error.h>

#include <string>
#include <vector>

#include "compile_commands.hpp"

namespace hotforge::embed {

/// Returns the flags that make Clang read a file as the host's compiler does. A kernel that was read with other macros,
/// or laid its types out differently, would give wrong answers or corrupt the host's data.
///
/// Every flag is passed on unless it is known to bear only on the output or the diagnostics. It is an error if Clang
/// lacks one that changes a macro, a layout or the meaning of the code.
llvm::Expected<std::vector<std::string>> HostFlags(const HostCommand& command);

bool HostIsClang(const HostCommand& command);

}  // namespace hotforge::embed

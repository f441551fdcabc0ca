#pragma once

#include <llvm/Support/Error.h>

#include <string>
#include <vector>

namespace hotforge::embed {

/// The flags that give `file` its meaning in a compile_commands.json: macros, include paths, the language version and
/// the like. A kernel that was read with other macros than its fallback would give other answers.
llvm::Expected<std::vector<std::string>> HostFlags(const std::string& database, const std::string& file);

}  // namespace hotforge::embed

#pragma once

#include <llvm/Support/Error.h>

#include <string>
#include <vector>

namespace hotforge::embed {

/// How the host's compiler is run on one file.
struct HostCommand {
  std::string directory;
  std::vector<std::string> words;  // Response files have been expanded.
};

/// Finds the command that compiles `input` in the same target as `output`, since a file may have flags of its own. If
/// the target has none, as in a unity build, it takes the command for `output`.
llvm::Expected<HostCommand> FindHostCommand(const std::string& database, const std::string& input,
                                            const std::string& output);

}  // namespace hotforge::embed

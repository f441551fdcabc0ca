#pragma once

#include <llvm/Support/Error.h>

#include <string>
#include <vector>

namespace hotforge::tools {

/// How the host's compiler is run on one file.
struct HostCommand {
  std::string directory;
  std::vector<std::string> words;  // Response files have been expanded.
};

llvm::Expected<HostCommand> ExpandResponseFiles(const std::string& directory, const std::vector<std::string>& words);

/// Finds the command that compiles `stub`, which has the flags of its target.
llvm::Expected<HostCommand> FindHostCommand(const std::string& database, const std::string& stub);

/// Adds the database to a Makefile rule, since a change of flags must run a tool again, as it does the compiler.
llvm::Error AddToDepfile(const std::string& depfile, const std::string& database);

}  // namespace hotforge::tools

#pragma once

#include <optional>
#include <string>
#include <vector>

namespace hotforge::tools {

/// Runs a command, and returns what it printed. It returns nothing if the command fails.
std::optional<std::string> OutputOf(const std::vector<std::string>& command);

}  // namespace hotforge::tools

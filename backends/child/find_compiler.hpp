#pragma once

#include <absl/status/statusor.h>

#include <filesystem>
#include <string>
#include <vector>

#include "compiler_program.hpp"

namespace hotforge::child {

/// Finds the program that `Options::compiler` stands for. It never changes, so any thread may use it.
class CompilerFinder {
 public:
  /// Notes where to look. This takes the dynamic loader's lock, and reads the environment, so that a compile need not.
  CompilerFinder(const CompilerProgram& program, std::string option);

  /// Returns an absolute path, or an error that says where it has looked.
  [[nodiscard]] absl::StatusOr<std::string> Find() const;

 private:
  std::string usual_name_;
  std::string option_;  // If it is a path, it has been made absolute.
  std::vector<std::filesystem::path> folders_;
};

}  // namespace hotforge::child

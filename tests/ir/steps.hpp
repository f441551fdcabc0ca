#pragma once

#include <map>
#include <string>

#include "base/workspace.hpp"
#include "exchange/request.hpp"
#include "host.hpp"

namespace hotforge::cpu::detail {

/// Holds the parsed file and the flags, for one step to work on. Only one thread uses it.
struct Job {
  const Target& target;
  const Options& options;
  Workspace& workspace;
  Request request{};
  GlobalsAsNodes nodes{};
  bool after_checks = false;
};

/// A step changes the workspace's module, which is then printed. One that prints something else drops the module.
using Step = void (*)(Job& job);
const std::map<std::string, Step>& Steps();

/// Prints a failure, and exits with 1.
void Require(const absl::Status& status);

template <std::movable T>
T Require(absl::StatusOr<T> result) {
  Require(result.status());
  return *std::move(result);
}

/// Prints a module, which must be valid.
void PrintModule(const llvm::Module& module);

}  // namespace hotforge::cpu::detail

#pragma once

#include <absl/status/status.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

#include <hotforge/cpu/options.hpp>
#include <memory>
#include <string>

#include "target.hpp"

namespace hotforge::cpu::detail {

/// Holds the module that one compile's steps work on. It has a context and a target machine of its own, since neither
/// is thread-safe. So the steps share no state with other compiles, and only the compiling thread may run them.
struct Workspace {
  /// Leaves the machine to be set once a module has said what it is for.
  Workspace();
  Workspace(const Target& target, const Options& options);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() = default;

  /// Returns the errors that LLVM reported to the context. LLVM goes on after them, and may produce an object all the
  /// same.
  [[nodiscard]] absl::Status Diagnosed() const;

  /// Gives the module the machine's data layout, and the machine's triple if the module has none.
  void SetTarget() const;

  std::string errors;
  llvm::LLVMContext context;
  std::unique_ptr<llvm::TargetMachine> machine;
  std::unique_ptr<llvm::Module> module;
};

}  // namespace hotforge::cpu::detail

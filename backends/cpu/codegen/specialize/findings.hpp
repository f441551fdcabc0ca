#pragma once

#include <absl/status/status.h>
#include <llvm/IR/Instruction.h>

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "constant_memory.hpp"
#include "version.hpp"

namespace hotforge::cpu::detail::specializer {

/// Collects the diagnostics for the residual code: remarks on what did not fold and why, and an error for a write to a
/// listed member. Only the compiling thread uses this class.
class Findings {
 public:
  explicit Findings(const ConstantMemory& memory) : memory_(memory) {}

  /// Inspects the reachable instructions of `root` and of the versions that `root` leads to. `was_written` says which
  /// versions have residual code.
  void Review(const Version& root, llvm::function_ref<bool(const Version&)> was_written);

  /// Each remark is one line, and no remark is repeated.
  [[nodiscard]] const std::vector<std::string>& remarks() const { return remarks_; }
  [[nodiscard]] bool HasFoldedAnyOf(std::uint32_t graph) const { return folded_graphs_.contains(graph); }
  [[nodiscard]] const absl::Status& error() const { return error_; }

 private:
  void InspectOperands(const llvm::Instruction& instruction, KnownOf known_of);
  void InspectCall(const BlockCopy::Call& call, KnownOf known_of);
  void Remark(const llvm::Instruction& instruction, const std::string& text);
  void InspectLoad(const llvm::Instruction& load, const Known& address, const Known& result, bool is_control_relevant);

  const ConstantMemory& memory_;
  std::vector<std::string> remarks_;
  std::set<std::uint32_t> folded_graphs_;
  absl::Status error_;
};

}  // namespace hotforge::cpu::detail::specializer

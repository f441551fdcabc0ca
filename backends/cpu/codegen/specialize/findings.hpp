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

/// Collects what users are told about the code that is written: what did not fold and why, and a write to a listed
/// member. Only the compiling thread uses it.
class Findings {
 public:
  explicit Findings(const ConstantMemory& memory) : memory_(memory) {}

  /// Looks at all that can run in a version, and in the versions that it calls. Not each of those need have been
  /// written.
  void Review(const Version& root, llvm::function_ref<bool(const Version&)> was_written);

  /// Each is one line, and none is repeated.
  [[nodiscard]] const std::vector<std::string>& remarks() const { return remarks_; }
  [[nodiscard]] bool HasFoldedAnyOf(std::uint32_t graph) const { return folded_graphs_.contains(graph); }
  [[nodiscard]] const absl::Status& error() const { return error_; }

 private:
  void InspectOperands(const llvm::Instruction& instruction, KnownOf known_of);
  void InspectCall(const BlockCopy::Call& call, KnownOf known_of);
  void Remark(const llvm::Instruction& instruction, const std::string& text);
  void InspectLoad(const llvm::Instruction& load, const Known& address, const Known& result, bool steers);

  const ConstantMemory& memory_;
  std::vector<std::string> remarks_;
  std::set<std::uint32_t> folded_graphs_;
  absl::Status error_;
};

}  // namespace hotforge::cpu::detail::specializer

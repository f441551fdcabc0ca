#pragma once

#include <llvm/ADT/BitVector.h>
#include <llvm/IR/Instruction.h>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "evaluator.hpp"
#include "version.hpp"

namespace hotforge::cpu::detail::specializer {

/// Returns an instruction's source line, or else its function, as a remark starts.
std::string PlaceOf(const llvm::Instruction& instruction);
/// Returns the name of the member at an exact address, or else its offset.
std::string MemberReadBy(const llvm::Instruction& load, const Known& address, const ConstantMemory& memory);

/// Collects what the residual code relies on, and remarks on what did not fold. Only the compiling thread uses this
/// class.
///
/// One lost value leaves many others unknown, so remarks name the *causes*: the places where something that steers the
/// code stopped being known. Ordinary data, which steers nothing, gets no remark.
class Findings {
 public:
  explicit Findings(const ConstantMemory& memory) : memory_(memory), relied_on_(memory.node_count()) {}

  /// Inspects the reachable instructions of `root` and of the versions that `root` leads to. `was_written` says which
  /// versions have residual code.
  void Review(const Version& root, const Evaluator& evaluator, llvm::function_ref<bool(const Version&)> was_written);

  /// Each remark is one line, and no remark is repeated. The weightiest come first.
  [[nodiscard]] std::vector<std::string> Remarks() const;
  /// Says whether the code has folded a read of the node, or may read the node's table.
  [[nodiscard]] bool ReliesOn(std::uint32_t node) const { return relied_on_.test(node); }

 private:
  /// Says how much a cause is likely to cost.
  enum Weight : std::uint8_t { kLosesPosition, kLeavesCode, kLosesValue, kAddsGuards, kWeights };

  void InspectLoad(const llvm::Instruction& load, KnownOf known_of, const Original& original,
                   const Evaluator& evaluator);
  void InspectOperands(const llvm::Instruction& instruction, KnownOf known_of, const Original& original,
                       const Evaluator& evaluator);
  void InspectCall(const BlockCopy::Call& call, KnownOf known_of, const Evaluator& evaluator);
  void Remark(Weight weight, const llvm::Instruction& instruction, const std::string& text);

  const ConstantMemory& memory_;
  std::array<std::vector<std::string>, kWeights> remarks_;
  llvm::BitVector relied_on_;
};

}  // namespace hotforge::cpu::detail::specializer

#pragma once

#include <llvm/ADT/SmallVector.h>

#include <concepts>
#include <cstdint>
#include <deque>
#include <memory>
#include <set>
#include <vector>

#include "effects.hpp"
#include "known.hpp"
#include "lineage.hpp"

namespace hotforge::cpu::detail::specializer {

struct Version;

/// What a version knows at its start: its abstract arguments, and the contents of its inherited objects.
struct Inputs {
  std::vector<Known> arguments;
  Locals locals{};
  std::uint32_t objects =
      0;  // The inherited objects are numbered from 0, in the order in which the arguments reach them.

  auto operator<=>(const Inputs&) const = default;
};

/// The analysis of one block under one valuation of the context. A plain value type.
struct BlockCopy {
  /// A call that passes something worth knowing to a known function.
  struct Call {
    const llvm::Instruction* instruction;
    const llvm::Function* function;
    Version* callee;  // Null if the function has no body that can be specialized, or if the budget was spent.
    bool has_body;
    llvm::SmallVector<Known, 0> bases{};  // The caller's address of each object that the callee inherits.
  };

  [[nodiscard]] auto instructions() const { return llvm::make_range(block->getFirstNonPHIIt(), block->end()); }
  [[nodiscard]] const Call* CallAt(const llvm::Instruction& instruction) const {
    const auto* found = llvm::find_if(calls, [&](const Call& call) { return call.instruction == &instruction; });
    return found != calls.end() ? found : nullptr;
  }

  llvm::BasicBlock* block;
  // These two are the meet over all incoming edges. The inputs are in the order of `Original::InputsOf`.
  std::vector<Known> inputs;
  Locals locals;
  std::vector<Known> results{};                   // The abstract value of each instruction after the phis.
  llvm::SmallVector<BlockCopy*, 2> successors{};  // By successor index; null for an edge that is never taken.
  llvm::SmallVector<Call, 0> calls{};
  llvm::SmallVector<const llvm::Instruction*, 0> guarded{};  // Their results are constants that need a guard.
  std::vector<Write> writes{};
  std::unique_ptr<Locals> at_return{};  // It is set if the block returns.
  std::size_t cost = 0;                 // An estimate of the residual instructions.
  bool is_queued = false;
  // These four are set only under a profile; see analysis.hpp.
  bool is_cold = false;
  bool is_abandoned = false;
  bool serves_cold_paths = false;
  bool is_unlikely = false;  // Only cold paths reach it, or it leads only to those.
};

/// The plan for one version of a function: the abstract values in each block copy, given the inputs. `Analyze` fills
/// the plan in, and the plan never changes afterwards. What it says holds only until an exit is taken.
struct Version {
  Lineage* lineage;
  Inputs inputs;
  Original* original = nullptr;
  std::deque<BlockCopy> copies{};
  std::vector<BlockCopy*> reached{};  // The reachable copies, in breadth-first order from the entry.
  // These two are the meet over the returns.
  Known result{};
  Locals at_return{};
  Footprint footprint{};
  std::vector<CellId> cells_with_several_outcomes{};  // These are exact at some return, but not in the meet.
  std::size_t cost = 0;
  bool has_several_results = false;
  bool is_complete = false;  // False during the version's own analysis, where a recursive call can see it.
  bool is_useful = false;    // The version, or a callee, knows something that the unspecialized function does not.
  bool may_exit = false;     // The version, or a callee, has a guard.
  // These three are explained in restarts.hpp.
  bool restarts = false;
  bool has_other_effects = false;
  std::set<unsigned> written_parameters{};
  bool met_budget = false;  // Some loop was not unrolled in full.
};

/// Returns `root`, and the versions that its reachable calls lead to. Each follows its first caller.
std::vector<const Version*> VersionsFrom(const Version& root);

/// Calls `visit(copy, instruction, known_of)` for each instruction of each reachable copy, apart from phis. `known_of`
/// gives the abstract values of the instruction and of its operands in that copy.
template <std::invocable<const BlockCopy&, llvm::Instruction&, KnownOf> Visit>
void ForEachInstruction(const Version& version, const Visit& visit) {
  const Original& original = *version.original;
  std::vector<Known> values = version.inputs.arguments;
  values.resize(original.size());
  for (const BlockCopy* copy : version.reached) {
    for (const auto& [number, input] : llvm::zip(original.InputsOf(*copy->block), copy->inputs)) values[number] = input;
    for (const auto& [instruction, result] : llvm::zip(copy->instructions(), copy->results)) {
      values[original.NumberOf(&instruction)] = result;
      visit(*copy, instruction, [&](llvm::Value* value) { return original.Look(value, values); });
    }
  }
}

}  // namespace hotforge::cpu::detail::specializer

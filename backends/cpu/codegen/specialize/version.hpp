#pragma once

#include <llvm/ADT/SmallVector.h>

#include <concepts>
#include <cstdint>
#include <deque>
#include <vector>

#include "known.hpp"
#include "original.hpp"

namespace hotforge::cpu::detail::specializer {

struct Version;

/// The analysis of one block under one valuation of the context. A plain value type.
struct BlockCopy {
  /// A call that passes constant data to a known function.
  struct Call {
    const llvm::Instruction* instruction;
    Version* callee;  // Null if the function has no body that can be specialized, or if the budget was spent.
    bool has_body;
  };

  [[nodiscard]] auto instructions() const { return llvm::make_range(block->getFirstNonPHIIt(), block->end()); }

  llvm::BasicBlock* block;
  std::vector<Known> inputs;     // The meet over all incoming edges, in the order of `Original::InputsOf`.
  std::vector<Known> results{};  // The abstract value of each instruction after the phis.
  llvm::SmallVector<BlockCopy*, 2> successors{};  // By successor index; null for an edge that is never taken.
  llvm::SmallVector<Call, 0> calls{};
  std::size_t cost = 0;  // An estimate of the residual instructions.
  bool is_queued = false;
};

/// The plan for one version of a function: the abstract values in each block copy, given the abstract arguments.
/// `Analyze` fills the plan in, and the plan never changes afterwards.
struct Version {
  Original* original;
  std::vector<Known> arguments;
  std::deque<BlockCopy> copies{};
  std::vector<BlockCopy*> reached{};  // The reachable copies, in breadth-first order from the entry.
  Known result{};
  std::size_t cost = 0;
  bool is_complete = false;  // False during the version's own analysis, where a recursive call can see it.
  bool is_useful = false;    // The version, or a callee, folds a read of constant data.
  bool met_budget = false;   // A value was dropped from the context, so a loop stays a loop.
};

/// Calls `visit(copy, instruction, known_of)` for each instruction of each reachable copy, apart from phis. `known_of`
/// gives the abstract values of the instruction and of its operands in that copy.
template <std::invocable<const BlockCopy&, llvm::Instruction&, KnownOf> Visit>
void ForEachInstruction(const Version& version, const Visit& visit) {
  const Original& original = *version.original;
  std::vector<Known> values = version.arguments;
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

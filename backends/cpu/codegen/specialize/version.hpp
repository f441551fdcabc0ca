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

/// One copy of a block, for one set of values of the context. It is a plain value.
struct BlockCopy {
  /// A call that passes constant data to a known function.
  struct Call {
    const llvm::Instruction* instruction;
    Version* callee;  // It is null if the function has no body, or if the budget was spent.
    bool has_body;
  };

  [[nodiscard]] auto instructions() const { return llvm::make_range(block->getFirstNonPHIIt(), block->end()); }

  llvm::BasicBlock* block;
  std::vector<Known> inputs;     // They are in the order of `Original::InputsOf`, and hold on every edge that comes in.
  std::vector<Known> results{};  // There is one for each instruction after the phis.
  llvm::SmallVector<BlockCopy*, 2>
      successors{};  // There is one for each of the terminator's, null if it is never taken.
  llvm::SmallVector<Call, 0> calls{};
  std::size_t cost = 0;  // It estimates the instructions that are left to run time.
  bool is_queued = false;
};

/// The plan for one version of a function: all that is known in it, given what is known of its arguments. An Analysis
/// fills it in, and it never changes afterwards.
struct Version {
  Original* original;
  std::vector<Known> arguments;
  std::deque<BlockCopy> copies{};
  std::vector<BlockCopy*> reached{};  // These are the copies that can run. Each comes after one that leads to it.
  Known result{};
  std::size_t cost = 0;
  bool is_complete = false;  // It is false while its own analysis is under way, as a recursive call finds it.
  bool is_useful = false;    // It folds something of a constant argument, or a callee of it does.
  bool met_budget = false;   // A loop in it was left as it is.
};

/// Calls `visit(copy, instruction, known_of)` for each instruction that can run, apart from phis. `known_of` tells what
/// is known there of the instruction and of its operands.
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

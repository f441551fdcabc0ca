#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <vector>

#include "evaluator.hpp"
#include "version.hpp"

namespace hotforge::cpu::detail::specializer {

/// Bounds the work and the code of one compile. Sizes are in instructions that are left to run time.
struct Budget {
  std::size_t module;           // This is for all versions together.
  std::size_t function;         // This is how far unrolling may make one version grow.
  std::size_t copies_of_block;  // Past either of these two, a value leaves the version's context.
  std::size_t depth;            // This is how many calls deep versions go.
  std::size_t steps;            // This is how many instructions are evaluated in all.
};

/// Makes the plans for the versions that a call leads to, and finds a plan again for the same function and arguments.
/// That is what unrolls recursion over a tree, and ends it on a cycle. Only the compiling thread uses it.
class Planner {
 public:
  Planner(const Evaluator& evaluator, HostCode& host, Budget& budget)
      : evaluator_(evaluator), host_(host), budget_(budget) {}

  /// Returns null if the function has no body that can be specialized.
  Original* OriginalOf(llvm::Function& function);
  /// Returns null if the budget is spent.
  Version* VersionOf(Original& original, const std::vector<Known>& arguments);

  [[nodiscard]] const Evaluator& evaluator() const { return evaluator_; }
  [[nodiscard]] Budget& budget() const { return budget_; }
  [[nodiscard]] bool has_met_budget() const { return has_met_budget_; }

 private:
  using Arguments = std::vector<Known>;

  const Evaluator& evaluator_;
  HostCode& host_;
  Budget& budget_;
  std::size_t depth_ = 0;
  bool has_met_budget_ = false;
  std::map<const llvm::Function*, std::unique_ptr<Original>> originals_;
  std::map<std::pair<const Original*, Arguments>, Version> versions_;
  std::map<std::pair<const Original*, Arguments>, Arguments> never_varied_;
};

}  // namespace hotforge::cpu::detail::specializer

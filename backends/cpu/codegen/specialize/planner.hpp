#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <vector>

#include "evaluator.hpp"
#include "version.hpp"

namespace hotforge::cpu::detail::specializer {

/// Bounds the work and the code of one compile. Sizes are in residual instructions.
struct Budget {
  std::size_t module;           // The size of all versions together.
  std::size_t function;         // How far unrolling may grow one version.
  std::size_t copies_of_block;  // Past this count or past `function`, a value leaves the version's context.
  std::size_t depth;            // How many calls deep versions go.
  std::size_t steps;            // How many instructions are evaluated in all.
};

/// Plans the versions that a call leads to, memoized by function and abstract arguments. A version for each node
/// unrolls recursion over a tree, and the memo ends recursion over a cycle. Only the compiling thread uses this class.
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

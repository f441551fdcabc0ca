#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "evaluator.hpp"
#include "version.hpp"

namespace hotforge::cpu::detail::specializer {

/// Bounds the work and the code of one compile. Sizes are in residual instructions.
struct Budget {
  /// Constants much smaller than this meet the budget only by a loop that they do not lead. No profile mends that.
  [[nodiscard]] bool IsStrainedBy(std::size_t size_of_constants) const { return size_of_constants >= module / 16; }

  std::size_t module;           // The size of all versions together.
  std::size_t function;         // How far unrolling may grow one version.
  std::size_t copies_of_block;  // More copies than this mean that a loop is not led by the constants.
  std::size_t depth;            // How many calls deep versions go.
  std::size_t steps;            // How many instructions are evaluated in all.
  std::size_t imports;          // How many of the host's instructions are copied for calls that pass no node.
};

/// Plans the versions that a call leads to, memoized by function and inputs. A version for each node unrolls recursion
/// over a tree, and the memo ends recursion over a cycle. Only the compiling thread uses this class.
class Planner {
 public:
  /// Only the specializer's first run adds guards. Later ones leave suspect facts alone, which have theirs by then.
  Planner(const Evaluator& evaluator, HostCode& host, bool is_first_run, bool may_guard = true)
      : evaluator_(evaluator), host_(host), is_first_run_(is_first_run), adds_guards_(is_first_run && may_guard) {}

  /// Plans the adapter, and does so again for as long as `must_repeat` says that it has learnt something from the
  /// plans. It returns null if the adapter cannot be specialized.
  const Version* PlanUntilSettled(llvm::Function& adapter, const std::vector<Known>& arguments, Budget budget,
                                  llvm::function_ref<bool(const Version&)> must_repeat);

  /// Returns the size of a function's body, if it has one.
  [[nodiscard]] std::optional<std::size_t> SizeOf(const llvm::Function& function) const;
  /// Returns null if the function has no body that can be specialized.
  Lineage* LineageOf(llvm::Function& function);
  /// Past the budget it returns a version that knows no constants, which still shows what the function may write. It
  /// returns null if calls go too deep even for that.
  Version* VersionOf(Lineage& lineage, const Inputs& inputs);

  [[nodiscard]] const Evaluator& evaluator() const { return evaluator_; }
  [[nodiscard]] Budget& budget() { return budget_; }
  [[nodiscard]] bool adds_guards() const { return adds_guards_; }
  [[nodiscard]] bool has_met_budget() const { return has_met_budget_; }
  [[nodiscard]] bool HasCopied(const llvm::Function& function) const { return lineages_.contains(&function); }

 private:
  using Key = std::pair<const Lineage*, Inputs>;

  /// Drops all plans, but keeps what has been learnt of each function.
  void Start(const Budget& budget);
  Key EssentialsOf(const Lineage& lineage, const Inputs& inputs);

  const Evaluator& evaluator_;
  HostCode& host_;
  const bool is_first_run_;
  const bool adds_guards_;
  Budget budget_{};
  std::size_t depth_ = 0;
  std::size_t planned_ = 0;  // The cost of the useful versions so far.
  bool has_met_budget_ = false;
  std::map<const llvm::Function*, std::unique_ptr<Lineage>> lineages_;
  std::map<Key, Version> versions_;
  std::map<Key, Inputs> never_varied_;
  std::map<Key, std::set<Inputs>> keyed_variants_;
};

}  // namespace hotforge::cpu::detail::specializer

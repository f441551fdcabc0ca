#pragma once

#include <llvm/ADT/MapVector.h>

#include <memory>
#include <vector>

#include "planner.hpp"
#include "resume_function.hpp"

namespace hotforge::cpu::detail::specializer {

/// Writes the residual function of each version, breadth first, until the module's budget is spent. A call of an
/// unwritten version goes to the unspecialized function. Only the compiling thread uses this class.
///
/// A residual function has the original's parameters, and then some *extra* ones: the address of each graph's root,
/// that of the exit flag if any fact is suspect, and that of each inherited object. A rematerializable argument is
/// passed as `poison`, and LLVM removes the dead parameter.
class Writer {
 public:
  /// With `counts_guards`, each guard also counts down `Options::guards_until_exit`.
  Writer(const Evaluator& evaluator, Budget& budget, bool counts_guards)
      : evaluator_(evaluator), budget_(budget), counts_guards_(counts_guards) {}

  /// Returns the residual functions. The function for `root` is first, and every other follows its first caller.
  std::vector<llvm::Function*> Write(const Version& root);

  /// Returns a version's residual function, or null if over budget. The body is written by the time `Write` returns.
  llvm::Function* FunctionFor(const Version& version);
  ResumeFunction& ResumeFunctionOf(const Original& original);

  /// Adapts the attributes of a function, or of a call with `argument_count` arguments, to a version of the function.
  /// The version's own arguments start at `first`.
  [[nodiscard]] llvm::AttributeList AttributesFor(const Version& version, llvm::AttributeList attributes,
                                                  unsigned argument_count, unsigned first = 0) const;

  /// Counts the extra parameters that every residual function has, which are all but the inherited objects.
  [[nodiscard]] unsigned shared_parameters() const {
    return static_cast<unsigned>(evaluator_.memory().graphs().size()) + (has_flag() ? 1 : 0);
  }
  [[nodiscard]] bool has_flag() const { return !evaluator_.suspects().empty(); }
  [[nodiscard]] bool counts_guards() const { return counts_guards_; }
  [[nodiscard]] const Evaluator& evaluator() const { return evaluator_; }
  [[nodiscard]] bool HasWritten(const Version& version) const { return functions_.contains(&version); }

 private:
  llvm::Function* Declare(const Version& version);

  const Evaluator& evaluator_;
  Budget& budget_;
  const bool counts_guards_;
  llvm::MapVector<const Version*, llvm::Function*> functions_;
  llvm::MapVector<const Original*, std::unique_ptr<ResumeFunction>> resume_functions_;
};

/// Says whether a version is passed `poison` for that parameter of the original's.
bool IsDropped(const Version& version, unsigned position);

}  // namespace hotforge::cpu::detail::specializer

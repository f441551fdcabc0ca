#pragma once

#include <llvm/IR/PassManager.h>

#include <cstddef>
#include <string>
#include <vector>

#include "base/host_code.hpp"
#include "base/workspace.hpp"
#include "constant_memory.hpp"
#include "exchange/request.hpp"
#include "findings.hpp"
#include "planner.hpp"
#include "suspects.hpp"

namespace hotforge::cpu::detail::specializer {

/// An online partial evaluator: runs a kernel at compile time, as far as the constant arguments decide what the kernel
/// does. What is left for run time is the *residual code*. Inlining and unrolling alone do not get there. Only the
/// compiling thread uses this class.
///
///     long Add::Eval(const long* row) const { return left->Eval(row) + right->Eval(row); }
///
/// Given the tree for `a + b`, each load of a child or of a vtable folds, so each virtual call becomes a direct call of
/// code for one node, and the residual code is `row[0] + row[1]`. In a bytecode loop each block is copied for each
/// value of the program counter, and the residual code has the bytecode program's own control flow.
///
/// - The *adapter* is the function that the host calls, and that calls the kernel. Specialization starts there.
/// - A constant argument is a number, or else a *graph* of objects, called *nodes*, that are reached from a *root*. A
///   *fact* gives the contents of some bytes of a node, such as a listed member or the elements of a span. Nodes are
///   the caller's own objects, at their own addresses, and only loads from them fold.
/// - An *abstract value* (`Known`) is what is known of an SSA value at compile time. Abstract values form a lattice,
///   and where paths join, the analysis takes their *meet*: what holds on both paths. Beside SSA values, it knows the
///   contents of *cells*, which are parts of local variables that have not escaped. Stores still happen.
/// - The analysis is *polyvariant*: it keeps several results for one piece of code. A function has a *version* for each
///   tuple of abstract arguments and cells. Within a version, a block has a *copy* for each valuation of the *context*,
///   a set of SSA values and cells such as the program counter. Any context is sound; the choice decides only how much
///   folds.
/// - A version's *plan* is the fixed point of its analysis. All plans are made before any residual code is written.
/// - A fact that the plans may write is *suspect*. They are then made again, with a *guard* on each constant that
///   follows from one. A guard that fails takes an *exit* to unspecialized code.
/// - A `Stable` argument lists nothing. An *exploration* first plans on the live object, and gives the facts that
/// steer.
///   All of those are suspect, apart from those of *fixed* nodes, which are read-only and need one guard on their
///   address.
///
/// | File | Role |
/// |---|---|
/// | constant_arguments | Makes the specializer for a request, and reports the arguments that did not fold |
/// | constant_memory, suspects, known, locals | The facts, which of them may be written, the lattice, and the cells |
/// | evaluator, effects, library_reads | The transfer function of each instruction |
/// | original, slices, lineage, version | A function as prepared for analysis, and the plan of one version |
/// | planner, call_planning, boundary | Choosing the versions, and passing cells between them |
/// | analysis, context, summary | Finding each fixed point, and choosing each context |
/// | writer, body_writer, node_addresses | Writing the residual code |
/// | exit_writer, restarts, resume_function, entry_check | Leaving the residual code |
/// | merging, splitting, tables, unread_addresses | Shaping the residual code for LLVM |
/// | decision_trees, tree_tables | Turning a large forest's branches into walks of tables |
/// | sampling | Finding the paths that run, for a rebuild of code that has not fitted its budget |
/// | explorer, live_objects, origin, outliner | Finding the facts of `Stable` arguments |
/// | findings | Remarks on what did not fold |
/// | lambdas, closures | Specializing the lambdas that are handed to other code, for what they have captured |
///
/// A program counter must be in a local variable, a parameter, or a member of a root. The analysis knows nothing else
/// of the heap.
class Specializer {
 public:
  /// `memory` describes the adapter's graph arguments. The other arguments must outlive the specializer.
  Specializer(const Workspace& workspace, const Request& request, ConstantMemory memory, const Budget& budget,
              HostCode& host);
  Specializer(const Specializer&) = delete;
  Specializer& operator=(const Specializer&) = delete;
  ~Specializer() = default;

  /// Replaces the adapter's body by residual code, and returns whether anything folded. May be called again after the
  /// optimizer has run.
  bool Run(llvm::Function& adapter);
  /// Is the part of `Run` that changes no other function of the module, and removes none.
  bool Rewrite(llvm::Function& adapter);

  /// Adds the passes that go on folding while LLVM simplifies the module.
  void AddPasses(llvm::FunctionPassManager& passes) const;

  /// Adds the check at the adapter's entry, and lowers node addresses to loads. Call after the last `Run`, before loops
  /// are vectorized.
  void Finish(llvm::Function& adapter, llvm::FunctionAnalysisManager& analyses) const;

  [[nodiscard]] bool has_graphs() const { return !memory_.graphs().empty(); }
  /// The remarks say what the first `Run` left to run time.
  [[nodiscard]] const std::vector<std::string>& remarks() const { return remarks_; }
  /// Says whether the adapter's argument at that position is a graph from which some read has been folded.
  [[nodiscard]] bool HasFolded(unsigned argument) const;

 private:
  std::vector<Known> ArgumentsOf(llvm::Function& adapter, const Evaluator& evaluator, bool is_first_run) const;
  bool FindWrites(const Version& root);

  const Workspace& workspace_;
  const Request& request_;
  const ConstantMemory memory_;
  HostCode& host_;
  Budget budget_;
  Suspects suspects_{memory_};
  Findings findings_{memory_};
  std::vector<std::string> remarks_;
  bool has_run_ = false;
};

}  // namespace hotforge::cpu::detail::specializer

#pragma once

#include <absl/status/statusor.h>

#include <cstddef>
#include <string>
#include <vector>

#include "base/host_code.hpp"
#include "constant_memory.hpp"
#include "findings.hpp"
#include "planner.hpp"

namespace hotforge::cpu::detail::specializer {

/// An online partial evaluator: runs an interpreter at compile time, as far as the constant arguments decide what the
/// interpreter does. What is left for run time is the *residual code*. Inlining and unrolling alone do not get there.
/// Only the compiling thread uses this class.
///
///     long Add::Eval(const long* row) const { return left->Eval(row) + right->Eval(row); }
///
/// Given the tree for `a + b`, each load of a child or of a vtable folds, so each virtual call becomes a direct call of
/// code for one node, and the residual code is `row[0] + row[1]`. In a bytecode loop each block is copied for each
/// value of the program counter, and the residual code has the bytecode program's own control flow.
///
/// - The *adapter* is the function that the host calls, and that calls the kernel. Specialization starts there.
/// - A constant argument is either *flat*, a copy of its bytes in a global, or a *graph* of objects, called *nodes*,
///   that are reached from a *root*. A *fact* gives the contents of some bytes of a node, such as a member that
///   `HotforgeConstants` lists. *Constant data* means both nodes and flat arguments.
/// - An *abstract value* (`Known`) is what is known of an SSA value at compile time. Abstract values form a lattice,
///   and where paths join, the analysis takes their *meet*: what holds on both paths.
/// - The analysis is *polyvariant*: it keeps several results for one piece of code. A function has a *version* for each
///   tuple of abstract arguments. Within a version, a block has a *copy* for each valuation of the *context*, a set of
///   SSA values such as the program counter. Any context is sound; the choice decides only how much folds.
/// - A version's *plan* is the fixed point of its analysis. All plans are made before any residual code is written.
///
/// | File | Role |
/// |---|---|
/// | constant_arguments | Makes the specializer for a request, and reports the arguments that did not fold |
/// | constant_memory, known, evaluator | The facts, the lattice, and the transfer function of each instruction |
/// | original, version | A function as prepared for analysis, and the plan of one version |
/// | planner, analysis, context | Choosing the versions, finding each fixed point, and choosing each context |
/// | writer, body_writer, node_addresses | Writing the residual code |
/// | memory_uses, findings | What stores and library calls do to nodes, and remarks on what did not fold |
/// | lambdas, stored_values, regions | Separate passes that fold constants into lambdas and OpenMP regions |
///
/// The analysis does not track values through writable memory, so a program counter must be a local variable or a
/// parameter. Past the budget, loops stay loops and calls go to the unspecialized functions.
class Specializer {
 public:
  /// `memory` describes the adapter's graph arguments, and `flat_bytes` is the total size of its flat arguments. The
  /// code may grow by about `most_instructions`, or by less for small constants.
  Specializer(ConstantMemory memory, std::size_t flat_bytes, std::size_t most_instructions, HostCode& host);

  /// Replaces the adapter's body by residual code, and returns whether anything folded. May be called again after the
  /// optimizer has run. Fails if the code writes to a listed member.
  absl::StatusOr<bool> Run(llvm::Function& adapter);

  /// Lowers node addresses to loads. Call after the last `Run`, before loops are vectorized.
  void Finish(llvm::Module& module) const;

  /// The remarks say what the first `Run` left to run time.
  [[nodiscard]] const std::vector<std::string>& remarks() const { return remarks_; }
  /// Says whether the adapter's argument at that position is a graph from which some read has been folded.
  [[nodiscard]] bool HasFolded(unsigned argument) const;

 private:
  const ConstantMemory memory_;
  HostCode& host_;
  Budget budget_;
  Findings findings_{memory_};
  std::vector<std::string> remarks_;
  bool has_run_ = false;
};

}  // namespace hotforge::cpu::detail::specializer

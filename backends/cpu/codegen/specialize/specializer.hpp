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

/// Runs an interpreter at compile time, as far as its constant arguments decide what it does, and leaves the rest as
/// code. Inlining and unrolling alone do not get there. Only the compiling thread uses it.
///
///     long Add::Eval(const long* row) const { return left->Eval(row) + right->Eval(row); }
///
/// With the facts of the tree for `a + b`, each load of a child or of a vtable is known, so each virtual call goes to a
/// version for that one node, and what is left is `row[0] + row[1]`. In a bytecode loop each block is copied for each
/// value of the program counter, and what is left is the program's own control flow.
///
/// | File | Step |
/// |---|---|
/// | facts, known, evaluator | What is known of the arguments, of a value, and of an instruction's result |
/// | original, analysis, context, planner | Planning the versions of functions and the copies of blocks |
/// | writer, body_writer, node_addresses | Writing the code that the plans leave to run time |
/// | findings, memory_uses | Telling users what did not fold |
///
/// It does not follow values through memory that is written, so a program counter must be a local variable or a
/// parameter. Past its budget, loops stay loops and calls go to the functions as they were.
class Specializer {
 public:
  /// `facts` describes the arguments of the module's adapter. `flat_bytes` is the size of its other constant arguments,
  /// which are globals. The code may grow by about `most_instructions`, or by less for small constants.
  Specializer(ConstantMemory memory, std::size_t flat_bytes, std::size_t most_instructions, HostCode& host);

  /// Rewrites the adapter, and returns whether it found anything to fold. It may run again after the optimizer has. It
  /// fails if the code writes to a listed member.
  absl::StatusOr<bool> Run(llvm::Function& adapter);

  /// Call it after the last `Run`, before loops are vectorized.
  void Finish(llvm::Module& module) const;

  /// These say what the first `Run` left to run time.
  [[nodiscard]] const std::vector<std::string>& remarks() const { return remarks_; }
  /// Says whether the adapter's argument at that position is a graph of which something has been folded.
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

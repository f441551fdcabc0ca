#pragma once

#include <llvm/ADT/MapVector.h>

#include <vector>

#include "planner.hpp"

namespace hotforge::cpu::detail::specializer {

/// Writes the residual function of each version, breadth first, until the module's budget is spent. A call of an
/// unwritten version goes to the unspecialized function. Only the compiling thread uses this class.
///
/// A residual function has the original's parameters, followed by the address of each graph's root. A rematerializable
/// argument is passed as `poison`, and LLVM removes the dead parameter.
class Writer {
 public:
  Writer(const ConstantMemory& memory, Budget& budget) : memory_(memory), budget_(budget) {}

  /// Returns the residual functions. The function for `root` is first, and every other follows its first caller.
  std::vector<llvm::Function*> Write(const Version& root);

  /// Returns a version's residual function, or null if over budget. The body is written by the time `Write` returns.
  llvm::Function* FunctionFor(const Version& version);

  [[nodiscard]] const ConstantMemory& memory() const { return memory_; }
  [[nodiscard]] bool HasWritten(const Version& version) const { return functions_.contains(&version); }

 private:
  llvm::Function* Declare(const Version& version);

  const ConstantMemory& memory_;
  Budget& budget_;
  llvm::MapVector<const Version*, llvm::Function*> functions_;
};

/// Adapts the attributes of a function, or of a call with `argument_count` arguments, to a version of the function.
llvm::AttributeList AttributesFor(const Version& version, llvm::AttributeList attributes, unsigned argument_count,
                                  std::size_t roots);

}  // namespace hotforge::cpu::detail::specializer

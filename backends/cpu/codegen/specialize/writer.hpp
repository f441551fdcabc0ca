#pragma once

#include <llvm/ADT/MapVector.h>

#include <vector>

#include "planner.hpp"

namespace hotforge::cpu::detail::specializer {

/// Writes the functions that plans describe, breadth first, until the module's budget is spent. A call of any other
/// version goes to the function as it was. Only the compiling thread uses it.
///
/// A version has its original's parameters, and after those the address of each graph's root. A parameter whose value
/// is known is passed as `poison`, and LLVM removes it.
class Writer {
 public:
  Writer(const ConstantMemory& memory, Budget& budget) : memory_(memory), budget_(budget) {}

  /// Returns every function that it wrote. The first is for `root`, and each comes before those that it is first to
  /// call.
  std::vector<llvm::Function*> Write(const Version& root);

  /// Returns the function for a version, which will have been written when `Write` returns, or null.
  llvm::Function* FunctionFor(const Version& version);

  [[nodiscard]] const ConstantMemory& memory() const { return memory_; }
  [[nodiscard]] bool HasWritten(const Version& version) const { return functions_.contains(&version); }

 private:
  llvm::Function* Declare(const Version& version);

  const ConstantMemory& memory_;
  Budget& budget_;
  llvm::MapVector<const Version*, llvm::Function*> functions_;
};

/// Adapts the attributes of a function, or of a call of it with `argument_count` arguments, to one of its versions.
llvm::AttributeList AttributesFor(const Version& version, llvm::AttributeList attributes, unsigned argument_count,
                                  std::size_t roots);

}  // namespace hotforge::cpu::detail::specializer

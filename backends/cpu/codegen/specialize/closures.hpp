#pragma once

#include <llvm/IR/Module.h>

#include <cstdint>
#include <vector>

#include "planner.hpp"

namespace hotforge::cpu::detail::specializer {

/// A place where the module stores or passes the address of a lambda's invoker, or of a vtable. A plain value type.
struct HandOver {
  llvm::Use* use;
  // The invoker will get the address that lies this many words after its own, in the wrapper or among the arguments.
  int distance;
  bool is_by_pointer;  // It will get the pointer that is stored there instead.
};

/// Returns, for each hand-over, the facts that are likely to hold of its *closure*: the object that the invoker gets.
/// They have the form of a `Stable` argument's outline, and are empty if no number is known there.
///
/// The facts are the cells of an ordinary analysis. That runs on a copy of the module in which each small allocation is
/// a local variable, and it assumes that no opaque call changes anything. So code that uses a fact must guard it.
std::vector<std::vector<std::uint64_t>> GuessClosures(llvm::Module& module, llvm::ArrayRef<HandOver> hand_overs,
                                                      const Budget& budget);

}  // namespace hotforge::cpu::detail::specializer

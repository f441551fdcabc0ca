#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SmallString.h>

#include <cstdint>

#include "select.hpp"

namespace hotforge::plugin {

/// The selected definitions as bitcode. All that they mention is declared in it, and nothing else of the module.
struct Snapshot {
  llvm::SmallString<0> bitcode;
  /// Gives the position in the bitcode of what stands for each global value or label. A
  /// thread-local is stood for by a function that returns its address, and a label by a variable.
  llvm::DenseMap<const llvm::Constant*, std::uint32_t> positions;
};

/// Leaves the module as it is.
Snapshot TakeSnapshot(const llvm::Module& module, const Selection& selection);

}  // namespace hotforge::plugin

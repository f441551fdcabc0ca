#pragma once

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/Module.h>

#include <optional>

#include "references.hpp"

namespace hotforge::plugin {

/// Says how one function or constant variable is kept for run time.
struct Kept {
  References references;
  /// The function can be found by its address.
  bool has_marker = false;
  /// The function mentions something that only its own comdat may refer to, so its record must be in there too.
  bool inside_comdat = false;
  /// The host is sure to behave like this definition, wherever the module mentions it.
  bool is_definitive = false;
};

using Selection = llvm::MapVector<llvm::GlobalObject*, Kept>;

/// Chooses the functions that compiled code could be asked to follow a call into, and the constants that they mention.
Selection SelectDefinitions(llvm::Module& module);

/// Returns the number of bytes that the code generator puts between a function's prefix data and its code. It returns
/// nothing if the runtime would not find a marker there.
std::optional<unsigned> BytesAfterMarker(const llvm::Function& function);

}  // namespace hotforge::plugin

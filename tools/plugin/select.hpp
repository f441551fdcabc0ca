#pragma once

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/Module.h>

#include <optional>
#include <vector>

#include "references.hpp"

namespace hotforge::plugin {

/// Says how one function or constant variable is kept for run time.
struct Kept {
  References references;
  /// The function can be found by its address.
  bool has_marker = false;
  /// The function mentions something that only its own comdat may refer to, so its record must be in there too.
  bool inside_comdat = false;
  /// Where the module mentions this name, it leads to this definition unless the runtime finds otherwise.
  bool is_default = false;
};

/// Says what is kept of one module.
struct Selection {
  llvm::MapVector<llvm::GlobalObject*, Kept> definitions;
  /// These cannot be copied. A marker says why, and tells them from the functions that no driver has built.
  std::vector<llvm::Function*> marked_only;
};

/// Chooses the functions that compiled code could be asked to follow a call into, and the constants that they mention.
Selection SelectDefinitions(llvm::Module& module);

/// Says whether other files may have the same definition, of which the linker keeps one.
inline bool IsInline(const llvm::GlobalValue& value) {
  return value.hasLinkOnceODRLinkage() || value.hasWeakODRLinkage();
}

/// Returns the number of bytes that the code generator puts between a function's prefix data and its code. It returns
/// nothing if the runtime would not find a marker there.
std::optional<unsigned> BytesAfterMarker(const llvm::Function& function);

}  // namespace hotforge::plugin

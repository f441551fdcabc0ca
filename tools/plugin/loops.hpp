#pragma once

#include <llvm/IR/Module.h>

#include <memory>
#include <vector>

// These steps handle `HOTFORGE_LOOP`; see loop_records.hpp. A marker is a call of a function that does not exist.
namespace hotforge::plugin {

/// An interpreter whose body has been made, and whose host has no marker left.
class MarkedInterpreter {
 public:
  virtual ~MarkedInterpreter() = default;

  /// Call it after the snapshot, so that a kernel's copy of the interpreter has no gates.
  virtual void AddGates() = 0;
};

bool HasMarkers(const llvm::Module& module);

/// Runs before optimization. It makes the markers harmless to LLVM, and sees that each ends up in its dispatch loop,
/// and that no such loop is inlined into other code.
void PrepareMarkers(llvm::Module& module);

/// Runs just before the snapshot, and removes all markers. A module that cannot run Hotforge is `only_stripped`.
std::vector<std::unique_ptr<MarkedInterpreter>> TakeInterpreters(llvm::Module& module, bool only_stripped);

void RemoveMarkers(llvm::Function& function);

}  // namespace hotforge::plugin

#pragma once

#include <llvm/IR/PassManager.h>

namespace hotforge::plugin {

/// A marker holds the distance from its function to a record, and LLVM copies it unchanged into any clone of the
/// function. Only the original can have that distance. This pass runs last, and leaves a module in which no clone has
/// one or can get one. So a link needs neither the plugin nor a flag.
class GuardMarkersFromCloning : public llvm::PassInfoMixin<GuardMarkersFromCloning> {
 public:
  // NOLINTBEGIN(readability-identifier-naming): the pass manager calls these by name.
  static llvm::PreservedAnalyses run(llvm::Module& module, llvm::ModuleAnalysisManager& manager);
  static bool isRequired() { return true; }
  // NOLINTEND(readability-identifier-naming)
};

}  // namespace hotforge::plugin

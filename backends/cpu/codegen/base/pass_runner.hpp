#pragma once

#include <llvm/Passes/PassBuilder.h>

#include "workspace.hpp"

namespace hotforge::cpu::detail {

/// LLVM's pass builder, with the analysis managers that its passes need. Only the compiling thread uses it.
class PassRunner {
 public:
  explicit PassRunner(const Workspace& workspace, const llvm::PipelineTuningOptions& tuning = {});

  llvm::PassBuilder& builder() { return builder_; }
  llvm::FunctionAnalysisManager& function_analyses() { return functions_; }
  llvm::PassInstrumentationCallbacks& callbacks() { return callbacks_; }

  void Run(llvm::ModulePassManager passes, llvm::Module& module) { passes.run(module, modules_); }
  void Run(llvm::FunctionPassManager passes, llvm::Function& function) { passes.run(function, functions_); }
  void RunPass(auto pass, llvm::Function& function) { functions_.invalidate(function, pass.run(function, functions_)); }

  /// Call it after the module has been changed other than by a pass.
  void ForgetAnalyses();

 private:
  llvm::PassInstrumentationCallbacks callbacks_;
  llvm::PassBuilder builder_;
  // These must be destroyed in the reverse of this order.
  llvm::LoopAnalysisManager loops_;
  llvm::FunctionAnalysisManager functions_;
  llvm::CGSCCAnalysisManager call_graphs_;
  llvm::ModuleAnalysisManager modules_;
};

}  // namespace hotforge::cpu::detail

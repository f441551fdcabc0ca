#include "pass_runner.hpp"

namespace hotforge::cpu::detail {

PassRunner::PassRunner(const Workspace& workspace, const llvm::PipelineTuningOptions& tuning)
    : builder_(workspace.machine.get(), tuning, std::nullopt, &callbacks_) {
  builder_.registerModuleAnalyses(modules_);
  builder_.registerCGSCCAnalyses(call_graphs_);
  builder_.registerFunctionAnalyses(functions_);
  builder_.registerLoopAnalyses(loops_);
  builder_.crossRegisterProxies(loops_, functions_, call_graphs_, modules_);
}

void PassRunner::ForgetAnalyses() {
  loops_.clear();
  functions_.clear();
  call_graphs_.clear();
  modules_.clear();
}

}  // namespace hotforge::cpu::detail

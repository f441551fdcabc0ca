#include "pass_runner.hpp"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Target/TargetMachine.h>

namespace hotforge::cpu::detail {
namespace {

/// LLVM turns a call of one library function into another, as `malloc` and `memset` into `calloc`, or `printf` into
/// `puts`. The host may have its own version of only one of them, so those that keep state are hidden from LLVM.
llvm::TargetLibraryAnalysis DescribeLibrary(const llvm::Triple& triple) {
  llvm::TargetLibraryInfoImpl library(triple);
  for (const llvm::LibFunc function :
       {llvm::LibFunc_calloc, llvm::LibFunc_realloc, llvm::LibFunc_printf, llvm::LibFunc_fprintf, llvm::LibFunc_puts,
        llvm::LibFunc_fputs, llvm::LibFunc_fwrite}) {
    library.setUnavailable(function);
  }
  return {std::move(library)};
}

}  // namespace

PassRunner::PassRunner(const Workspace& workspace, const llvm::PipelineTuningOptions& tuning)
    : builder_(workspace.machine.get(), tuning, std::nullopt, &callbacks_) {
  functions_.registerPass([&workspace] { return DescribeLibrary(workspace.machine->getTargetTriple()); });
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

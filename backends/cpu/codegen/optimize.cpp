#include <llvm/IR/InstIterator.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/Coroutines/CoroCleanup.h>
#include <llvm/Transforms/Coroutines/CoroEarly.h>
#include <llvm/Transforms/Coroutines/CoroSplit.h>
#include <llvm/Transforms/IPO/AlwaysInliner.h>
#include <llvm/Transforms/IPO/FunctionAttrs.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>
#include <llvm/Transforms/Scalar/InstSimplifyPass.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>

#include <array>

#include "ir.hpp"
#include "names.hpp"
#include "unroll_interpreters.hpp"

namespace hotforge::cpu::detail {
namespace {

/// LLVM's pass builder, with the analysis managers that its passes need. Only the compiling thread uses it.
class Pipeline {
 public:
  Pipeline(llvm::TargetMachine* machine, const llvm::PipelineTuningOptions& tuning)
      : builder_(machine, tuning, std::nullopt, &callbacks_) {
    // This pass turns tables of addresses into 32-bit distances, which cannot reach a literal that has been moved out.
    callbacks_.registerShouldRunOptionalPassCallback(
        [](llvm::StringRef pass, const llvm::Any& /*unit*/) { return pass != "RelLookupTableConverterPass"; });
    builder_.registerModuleAnalyses(modules_);
    builder_.registerCGSCCAnalyses(call_graphs_);
    builder_.registerFunctionAnalyses(functions_);
    builder_.registerLoopAnalyses(loops_);
    builder_.crossRegisterProxies(loops_, functions_, call_graphs_, modules_);
  }

  llvm::PassBuilder& builder() { return builder_; }
  void Run(llvm::ModulePassManager passes, llvm::Module& module) { passes.run(module, modules_); }

 private:
  llvm::PassInstrumentationCallbacks callbacks_;
  llvm::PassBuilder builder_;
  // These must be destroyed in the reverse of this order.
  llvm::LoopAnalysisManager loops_;
  llvm::FunctionAnalysisManager functions_;
  llvm::CGSCCAnalysisManager call_graphs_;
  llvm::ModuleAnalysisManager modules_;
};

/// Even unoptimized code needs its constants in place, and to be known not to throw.
llvm::ModulePassManager LeastPasses() {
  llvm::ModulePassManager passes;
  passes.addPass(llvm::AlwaysInlinerPass());
  // The code generator aborts on a coroutine that has not been split.
  passes.addPass(llvm::CoroEarlyPass());
  passes.addPass(llvm::createModuleToPostOrderCGSCCPassAdaptor(llvm::CoroSplitPass()));
  passes.addPass(llvm::CoroCleanupPass());
  llvm::FunctionPassManager simplify;
  simplify.addPass(llvm::SROAPass(llvm::SROAOptions::PreserveCFG));
  simplify.addPass(llvm::InstSimplifyPass());
  simplify.addPass(llvm::SimplifyCFGPass());
  passes.addPass(llvm::createModuleToFunctionPassAdaptor(std::move(simplify)));
  passes.addPass(llvm::createModuleToPostOrderCGSCCPassAdaptor(llvm::PostOrderFunctionAttrsPass()));
  passes.addPass(llvm::GlobalDCEPass());
  return passes;
}

/// A helper that was too large to inline gets its constants only now that the entry has been simplified.
bool PassesConstantsToHelpers(const llvm::Module& module) {
  return llvm::any_of(llvm::instructions(module.getFunction(kEntryName)), [](const llvm::Instruction& instruction) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    return call != nullptr && call->getCalledFunction() != nullptr && !call->getCalledFunction()->isDeclaration() &&
           llvm::any_of(call->args(), llvm::IsaPred<llvm::Constant>);
  });
}

}  // namespace

void RemoveUnreachable(llvm::Module& module) {
  llvm::ModuleAnalysisManager unused;
  llvm::GlobalDCEPass().run(module, unused);
}

bool Optimize(Ir& ir, const Options& options, bool unroll_interpreters) {
  const bool thorough = options.optimization_level >= 2 && !options.skip_expensive_passes;
  llvm::PipelineTuningOptions tuning;
  tuning.LoopVectorization = tuning.LoopInterleaving = tuning.SLPVectorization = tuning.LoopUnrolling = thorough;
  Pipeline pipeline(ir.machine.get(), tuning);
  if (options.optimization_level == 0) {
    pipeline.Run(LeastPasses(), *ir.module);
    return true;
  }

  using Level = llvm::OptimizationLevel;
  const std::array levels{Level::O0, Level::O1, Level::O2, Level::O3};
  const Level level =
      options.optimize_for_size ? Level::Os : levels.at(static_cast<std::size_t>(options.optimization_level));
  UnrollInterpreters::State unrolling;
  if (thorough && !options.optimize_for_size && unroll_interpreters) {
    pipeline.builder().registerLateLoopOptimizationsEPCallback(
        [&](llvm::LoopPassManager& passes, Level /*level*/) { passes.addPass(UnrollInterpreters(unrolling)); });
  }

  // After an interpreter's loop is unrolled, it takes another round to remove its operand stack. Vectorizing comes
  // last.
  constexpr auto kNoLto = llvm::ThinOrFullLTOPhase::None;
  constexpr int kMostRounds = 3;
  const std::size_t most_size = WeightedSize(*ir.module) + UnrollInterpreters::kMostRealGrowth;
  bool unrolled = false;
  for (int round = 1; round <= kMostRounds; ++round) {
    pipeline.Run(pipeline.builder().buildModuleSimplificationPipeline(level, kNoLto), *ir.module);
    unrolled |= unrolling.marked_a_loop;
    if (unrolled && WeightedSize(*ir.module) > most_size) return false;
    if (!std::exchange(unrolling.marked_a_loop, false) &&
        !(thorough && round == 1 && PassesConstantsToHelpers(*ir.module)))
      break;
  }
  pipeline.Run(pipeline.builder().buildModuleOptimizationPipeline(level, kNoLto), *ir.module);
  return true;
}

}  // namespace hotforge::cpu::detail

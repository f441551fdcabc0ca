#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/IPO/AlwaysInliner.h>
#include <llvm/Transforms/IPO/FunctionAttrs.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>
#include <llvm/Transforms/Scalar/InstSimplifyPass.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include <array>

#include "ir.hpp"
#include "names.hpp"

namespace hotforge::cpu::detail {
namespace {

/// Marks for full unrolling a loop that steps through a constant argument and branches, as an interpreter does.
/// LLVM thinks such a loop too large, not seeing that all but one arm of each step will go.
class UnrollInterpreters : public llvm::PassInfoMixin<UnrollInterpreters> {
 public:
  explicit UnrollInterpreters(bool& found) : found_(&found) {}

  // NOLINTNEXTLINE(readability-identifier-naming)
  llvm::PreservedAnalyses run(llvm::Loop& loop, llvm::LoopAnalysisManager& /*manager*/,
                              llvm::LoopStandardAnalysisResults& analyses, llvm::LPMUpdater& /*updater*/) const {
    if (!loop.isInnermost() || llvm::hasUnrollTransformation(&loop) != llvm::TM_Unspecified) {
      return llvm::PreservedAnalyses::all();
    }
    const std::size_t steps = analyses.SE.getSmallConstantMaxTripCount(&loop);
    std::size_t size = 0;
    bool interprets = false;
    for (llvm::BasicBlock* block : loop.blocks()) {
      size += block->size();
      for (llvm::Instruction& instruction : *block) interprets |= ReadsOpcode(instruction, loop, analyses.SE);
    }
    if (interprets && steps > 0 && steps <= kMostSteps && steps * size <= kMostInstructions) {
      llvm::addStringMetadataToLoop(&loop, "llvm.loop.unroll.full", 1);
      *found_ = true;
    }
    return llvm::PreservedAnalyses::all();
  }

 private:
  static constexpr std::size_t kMostSteps = 256;
  static constexpr std::size_t kMostInstructions = 40'000;

  /// Says whether this is a load that steps through a constant argument, and whose value decides a branch.
  static bool ReadsOpcode(llvm::Instruction& instruction, const llvm::Loop& loop, llvm::ScalarEvolution& evolution) {
    auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
    if (load == nullptr || !IsTested(*load)) return false;
    const llvm::SCEV* address = evolution.getSCEV(load->getPointerOperand());
    const auto* base = llvm::dyn_cast<llvm::SCEVUnknown>(evolution.getPointerBase(address));
    return base != nullptr && llvm::isa<llvm::GlobalVariable>(base->getValue()) &&
           base->getValue()->getName().starts_with(kConstantPrefix) &&
           evolution.hasComputableLoopEvolution(address, &loop);
  }

  static bool IsTested(const llvm::Value& value, int depth = 3) {
    return llvm::any_of(value.users(), [depth](const llvm::User* user) {
      if (llvm::isa<llvm::SwitchInst, llvm::BranchInst, llvm::CmpInst>(user)) return true;
      return depth > 0 && llvm::isa<llvm::CastInst, llvm::BinaryOperator, llvm::FreezeInst>(user) &&
             user->getType()->isIntegerTy() &&
             (user->getNumOperands() == 1 || llvm::isa<llvm::Constant>(user->getOperand(1))) &&
             IsTested(*user, depth - 1);
    });
  }

  bool* found_;
};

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

void Optimize(Ir& ir, const Options& options) {
  const bool thorough = options.optimization_level >= 2 && !options.skip_expensive_passes;
  llvm::PipelineTuningOptions tuning;
  tuning.LoopVectorization = tuning.LoopInterleaving = tuning.SLPVectorization = tuning.LoopUnrolling = thorough;
  Pipeline pipeline(ir.machine.get(), tuning);
  if (options.optimization_level == 0) return pipeline.Run(LeastPasses(), *ir.module);

  using Level = llvm::OptimizationLevel;
  const std::array levels{Level::O0, Level::O1, Level::O2, Level::O3};
  const Level level =
      options.optimize_for_size ? Level::Os : levels.at(static_cast<std::size_t>(options.optimization_level));
  bool unrolled = false;
  if (thorough && !options.optimize_for_size) {
    pipeline.builder().registerLateLoopOptimizationsEPCallback(
        [&](llvm::LoopPassManager& passes, Level /*level*/) { passes.addPass(UnrollInterpreters(unrolled)); });
  }

  // After an interpreter's loop is unrolled, it takes another round to remove its operand stack. Vectorizing comes
  // last.
  constexpr auto kNoLto = llvm::ThinOrFullLTOPhase::None;
  constexpr int kMostRounds = 3;
  for (int round = 1; round <= kMostRounds; ++round) {
    pipeline.Run(pipeline.builder().buildModuleSimplificationPipeline(level, kNoLto), *ir.module);
    if (!std::exchange(unrolled, false) && !(thorough && round == 1 && PassesConstantsToHelpers(*ir.module))) break;
  }
  pipeline.Run(pipeline.builder().buildModuleOptimizationPipeline(level, kNoLto), *ir.module);
}

}  // namespace hotforge::cpu::detail

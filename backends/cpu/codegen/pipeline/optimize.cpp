#include "optimize.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Coroutines/CoroCleanup.h>
#include <llvm/Transforms/Coroutines/CoroEarly.h>
#include <llvm/Transforms/Coroutines/CoroSplit.h>
#include <llvm/Transforms/IPO/AlwaysInliner.h>
#include <llvm/Transforms/IPO/FunctionAttrs.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>
#include <llvm/Transforms/Scalar/InstSimplifyPass.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>
#include <llvm/Transforms/Utils/LCSSA.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Vectorize/LoopVectorize.h>

#include <array>

#include "base/pass_runner.hpp"
#include "exchange/names.hpp"
#include "import/barriers.hpp"
#include "import/wipes.hpp"
#include "loops/invariants.hpp"
#include "loops/masks.hpp"
#include "loops/overlap.hpp"
#include "loops/range_tests.hpp"
#include "loops/result_in_local.hpp"
#include "loops/sums_across_calls.hpp"
#include "loops/unrolling.hpp"
#include "specialize/lambdas.hpp"
#include "specialize/tree_tables.hpp"

namespace hotforge::cpu::detail {
namespace {

using Level = llvm::OptimizationLevel;
constexpr auto kNoLto = llvm::ThinOrFullLTOPhase::None;

/// The vectorizer of straight code takes quadratic time in a block's scattered loads, such as those from the nodes of a
/// long chain, and gains nothing from them.
bool HasScatteredLoads(const llvm::Function& function) {
  constexpr std::ptrdiff_t kMostPointers = 128;
  return llvm::any_of(function, [](const llvm::BasicBlock& block) {
    return llvm::count_if(block, [](const llvm::Instruction& instruction) {
             return llvm::isa<llvm::LoadInst>(instruction) && instruction.getType()->isPointerTy();
           }) > kMostPointers;
  });
}

/// Records which function the passes after it run on. LLVM's callbacks have that only as an `llvm::Any`, and a cast of
/// one aborts where a plugin has its own copy of the type's tag. Only the compiling thread uses it.
class NoteFunction : public llvm::PassInfoMixin<NoteFunction> {
 public:
  explicit NoteFunction(const llvm::Function*& place) : place_(&place) {}

  // NOLINTBEGIN(readability-identifier-naming): the pass manager calls these by name.
  llvm::PreservedAnalyses run(llvm::Function& function, llvm::FunctionAnalysisManager& /*manager*/) const {
    *place_ = &function;
    return llvm::PreservedAnalyses::all();
  }
  static bool isRequired() { return true; }
  // NOLINTEND(readability-identifier-naming)

 private:
  const llvm::Function** place_;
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

/// LLVM inlines a function of any size into its only caller. The kernel's own copy must be gone by then, or it would
/// count as a second caller.
llvm::ModulePassManager InlineKernel() {
  llvm::ModulePassManager passes;
  passes.addPass(llvm::AlwaysInlinerPass());
  passes.addPass(llvm::GlobalDCEPass());
  return passes;
}

/// A helper that was too large to inline gets its constants only now that the adapter has been simplified.
bool PassesConstantsToHelpers(const llvm::Module& module) {
  return llvm::any_of(llvm::instructions(module.getFunction(kAdapterName)), [](const llvm::Instruction& instruction) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    return call != nullptr && call->getCalledFunction() != nullptr && !call->getCalledFunction()->isDeclaration() &&
           llvm::any_of(call->args(), llvm::IsaPred<llvm::Constant>);
  });
}

bool IsThorough(const Options& options) { return options.optimization_level >= 2 && !options.skip_expensive_passes; }

Level LevelOf(const Options& options) {
  const std::array levels{Level::O0, Level::O1, Level::O2, Level::O3};
  return options.optimize_for_size ? Level::Os : levels.at(static_cast<std::size_t>(options.optimization_level));
}

llvm::PipelineTuningOptions TuningOf(const Options& options) {
  llvm::PipelineTuningOptions tuning;
  tuning.LoopVectorization = tuning.LoopInterleaving = tuning.SLPVectorization = tuning.LoopUnrolling =
      IsThorough(options);
  return tuning;
}

/// Optimizes one module at a level above 0. It is a local variable of `Optimize`.
class Optimizer {
 public:
  Optimizer(Workspace& workspace, const Request& request, const Options& options, CallFollower* follower,
            specializer::Specializer* specializer)
      : workspace_(workspace),
        module_(*workspace.module),
        request_(request),
        options_(options),
        follower_(follower),
        specializer_(specializer),
        runner_(workspace, TuningOf(options)) {
    runner_.callbacks().registerShouldRunOptionalPassCallback(
        [this](llvm::StringRef pass, const llvm::Any& /*unit*/) { return ShouldRun(pass); });
    runner_.builder().registerVectorizerStartEPCallback(
        [this](llvm::FunctionPassManager& passes, Level /*level*/) { passes.addPass(NoteFunction(vectorized_)); });
    if (HasEdges()) {
      runner_.builder().registerPeepholeEPCallback(
          [](llvm::FunctionPassManager& passes, Level /*level*/) { passes.addPass(KeepWipes()); });
    }
    if (specializer != nullptr) {
      runner_.builder().registerPeepholeEPCallback(
          [specializer](llvm::FunctionPassManager& passes, Level /*level*/) { specializer->AddPasses(passes); });
    }
    if (!ShapesLoops()) return;
    runner_.builder().registerLateLoopOptimizationsEPCallback(
        [this](llvm::LoopPassManager& passes, Level /*level*/) { passes.addPass(loops::ChooseUnrolling(stage_)); });
  }

  void Run() {
    // Simplifying exposes constants to Hotforge's own steps, which expose more to the next round.
    constexpr int kMostRounds = 3;
    RemoveBarriers();
    Simplify();
    for (int round = 1; round < kMostRounds && SpreadConstants(round); ++round) Simplify();
    RemoveBarriers();
    runner_.ForgetAnalyses();
    if (specializer_ != nullptr) specializer_->Finish(Adapter(), runner_.function_analyses());
    runner_.ForgetAnalyses();
    if (ShapesLoops()) PrepareLoopsForVectorizer();
    runner_.Run(runner_.builder().buildModuleOptimizationPipeline(LevelOf(options_), kNoLto), module_);
    if (!IsThorough(options_)) return;
    loops::KeepRangeTestsWhole(module_);
    loops::KeepSumsOnStack(module_);
  }

 private:
  [[nodiscard]] bool ShapesLoops() const { return IsThorough(options_) && !options_.optimize_for_size; }
  [[nodiscard]] bool HasEdges() const { return follower_ != nullptr && follower_->importer().units().has_edges(); }
  [[nodiscard]] llvm::Function& Adapter() const { return *module_.getFunction(kAdapterName); }

  [[nodiscard]] bool ShouldRun(llvm::StringRef pass) const {
    if (pass == "SLPVectorizerPass") return !HasScatteredLoads(*vectorized_) && !specializer::WalksTrees(*vectorized_);
    // This one would hide the contents of the host's constants before loops over them are unrolled.
    if (pass == "EliminateAvailableExternallyPass") return follower_ == nullptr;
    // This one turns tables of addresses into 32-bit distances, which cannot reach a literal that has been moved out.
    return pass != "RelLookupTableConverterPass";
  }

  void Simplify() {
    if (follower_ != nullptr) runner_.Run(InlineKernel(), module_);
    runner_.Run(runner_.builder().buildModuleSimplificationPipeline(LevelOf(options_), kNoLto), module_);
  }

  /// Returns whether another round has anything to work on.
  bool SpreadConstants(int round) {
    runner_.ForgetAnalyses();
    bool changed = specializer_ != nullptr && !options_.skip_expensive_passes && specializer_->Run(Adapter());
    changed |= FoldIntoHandedLambdas();
    changed |= BuildResultInLocalOnce();
    changed |= FollowCalls(round);
    return RemoveBarriers() || changed;
  }

  bool RemoveBarriers() { return HasEdges() && RemoveNeedlessBarriers(module_); }

  bool FoldIntoHandedLambdas() {
    const bool changed = IsThorough(options_) && follower_ != nullptr && request_.may_add_permanent_code &&
                         FoldIntoLambdas(workspace_, options_, *follower_);
    has_guarded_lambdas_ |= changed;
    return changed;
  }

  bool BuildResultInLocalOnce() {
    const bool returns_object = request_.is_kernel() && request_.declaration.result.form == ValueType::Form::kObject;
    if (!IsThorough(options_) || !returns_object || result_is_in_local_) return false;
    return result_is_in_local_ = loops::BuildResultInLocal(Adapter());
  }

  /// A user's IR has all of its callees already, and one more round takes the constants into them.
  bool FollowCalls(int round) {
    if (follower_ != nullptr) return !options_.skip_expensive_passes && follower_->FollowAgain();
    return IsThorough(options_) && round == 1 && PassesConstantsToHelpers(module_);
  }

  /// Only residual code has guards and scratch memory to take out of its loops. Returns whether it had any.
  bool HoistInvariants(llvm::Function& function) {
    const bool may_have_guards = has_guarded_lambdas_ || (specializer_ != nullptr && specializer_->has_graphs());
    if (!may_have_guards || function.hasFnAttribute(kCallsOnlyTheHost) ||
        runner_.function_analyses().getResult<llvm::LoopAnalysis>(function).empty()) {
      return false;
    }
    llvm::FunctionPassManager prepare;
    prepare.addPass(llvm::LoopSimplifyPass());
    prepare.addPass(llvm::LCSSAPass());
    runner_.Run(std::move(prepare), function);
    const llvm::PreservedAnalyses kept = loops::HoistInvariants::run(function, runner_.function_analyses());
    runner_.function_analyses().invalidate(function, kept);
    return !kept.areAllPreserved();
  }

  void KeepRaggedSumsInRegisters(llvm::Function& function) {
    runner_.RunPass(llvm::LoopSimplifyPass(), function);
    if (!loops::MaskRaggedSums(function, runner_.function_analyses())) return;
    runner_.RunPass(llvm::LoopVectorizePass({/*InterleaveOnlyWhenForced=*/true, /*VectorizeOnlyWhenForced=*/true}),
                    function);
    runner_.Run(runner_.builder().buildFunctionSimplificationPipeline(LevelOf(options_), kNoLto), function);
    loops::UnmaskLocalStores(function);
    runner_.ForgetAnalyses();
    runner_.RunPass(llvm::SROAPass(llvm::SROAOptions::PreserveCFG), function);
  }

  /// A function whose loops get overlap checks is simplified once more, which also unrolls those that are to be.
  void PrepareLoopsForVectorizer() {
    for (llvm::Function& function : module_) {
      if (loops::HasWaitingLoop(function)) KeepRaggedSumsInRegisters(function);
    }
    stage_ = loops::Stage::kAfterChecks;
    for (llvm::Function& function : module_) {
      if (function.isDeclaration()) continue;
      llvm::FunctionPassManager passes;
      if (HoistInvariants(function) || loops::HasWaitingLoop(function)) {
        passes.addPass(llvm::LoopSimplifyPass());
        passes.addPass(llvm::LCSSAPass());
        passes.addPass(loops::CheckOverlap());
        passes.addPass(runner_.builder().buildFunctionSimplificationPipeline(LevelOf(options_), kNoLto));
      }
      passes.addPass(loops::ReleaseLoops());
      runner_.Run(std::move(passes), function);
    }
    runner_.ForgetAnalyses();  // Costs depend on a function's width of vectors.
  }

  const Workspace& workspace_;
  llvm::Module& module_;
  const Request& request_;
  const Options& options_;
  CallFollower* const follower_;
  specializer::Specializer* const specializer_;
  loops::Stage stage_ = loops::Stage::kBeforeChecks;
  const llvm::Function* vectorized_ = nullptr;  // The vectorizers are at work on this function.
  bool result_is_in_local_ = false;
  bool has_guarded_lambdas_ = false;
  PassRunner runner_;
};

}  // namespace

absl::Status Optimize(Workspace& workspace, const Request& request, const Options& options, CallFollower* follower,
                      specializer::Specializer* specializer) {
  if (options.optimization_level == 0) {
    PassRunner(workspace).Run(LeastPasses(), *workspace.module);
    return absl::OkStatus();
  }
  Optimizer(workspace, request, options, follower, specializer).Run();
  return workspace.Diagnosed();
}

}  // namespace hotforge::cpu::detail

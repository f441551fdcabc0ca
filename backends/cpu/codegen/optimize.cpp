#include <llvm/IR/InstIterator.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/Coroutines/CoroCleanup.h>
#include <llvm/Transforms/Coroutines/CoroEarly.h>
#include <llvm/Transforms/Coroutines/CoroSplit.h>
#include <llvm/Transforms/IPO/AlwaysInliner.h>
#include <llvm/Transforms/IPO/FunctionAttrs.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>
#include <llvm/Transforms/Instrumentation/AddressSanitizer.h>
#include <llvm/Transforms/Instrumentation/ThreadSanitizer.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Scalar/InstSimplifyPass.h>
#include <llvm/Transforms/Scalar/SCCP.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>
#include <llvm/Transforms/Utils/LCSSA.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>

#include <array>

#include "call_follower.hpp"
#include "ir.hpp"
#include "loops/overlap.hpp"
#include "loops/unrolling.hpp"
#include "names.hpp"
#include "parallel/lambdas.hpp"
#include "parallel/regions.hpp"
#include "specializer/specializer.hpp"

namespace hotforge::cpu::detail {
namespace {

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

/// LLVM's pass builder, with the analysis managers that its passes need. Only the compiling thread uses it.
class Pipeline {
 public:
  explicit Pipeline(const Ir& ir, const llvm::PipelineTuningOptions& tuning = {})
      : builder_(ir.machine.get(), tuning, std::nullopt, &callbacks_) {
    // The first pass turns tables of addresses into 32-bit distances, which cannot reach a literal that has been moved
    // out. The second would hide the contents of the host's constants before loops over them are unrolled.
    callbacks_.registerShouldRunOptionalPassCallback([&ir](llvm::StringRef pass, const llvm::Any& unit) {
      if (pass == "SLPVectorizerPass") return !HasScatteredLoads(*llvm::any_cast<const llvm::Function*>(unit));
      return pass != "RelLookupTableConverterPass" && !(ir.follower && pass == "EliminateAvailableExternallyPass");
    });
    builder_.registerModuleAnalyses(modules_);
    builder_.registerCGSCCAnalyses(call_graphs_);
    builder_.registerFunctionAnalyses(functions_);
    builder_.registerLoopAnalyses(loops_);
    builder_.crossRegisterProxies(loops_, functions_, call_graphs_, modules_);
  }

  llvm::PassBuilder& builder() { return builder_; }
  void Run(llvm::ModulePassManager passes, llvm::Module& module) { passes.run(module, modules_); }
  void Run(llvm::FunctionPassManager passes, llvm::Function& function) { passes.run(function, functions_); }

  /// Call it after the module has been changed other than by a pass.
  void ForgetAnalyses() {
    loops_.clear();
    functions_.clear();
    call_graphs_.clear();
    modules_.clear();
  }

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

/// LLVM inlines a function of any size into its only caller. The kernel's own copy must be gone by then, or it would
/// count as a second caller.
llvm::ModulePassManager InlineKernel() {
  llvm::ModulePassManager passes;
  passes.addPass(llvm::AlwaysInlinerPass());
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

bool FoldIntoParallelLoops(Ir& ir, bool may_add_permanent_code) {
  specializer::Host only_the_module;
  specializer::Host& host = ir.follower ? *ir.follower : only_the_module;
  const bool has_lambdas = may_add_permanent_code && parallel::FoldIntoLambdas(*ir.module, host);
  return parallel::FoldIntoRegions(*ir.module, host) || has_lambdas;
}

/// A function whose loops get overlap checks is simplified once more, which also unrolls those that are to be.
void PrepareLoopsForVectorizer(Pipeline& pipeline, llvm::Module& module, llvm::OptimizationLevel level) {
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    llvm::FunctionPassManager passes;
    if (loops::HasWaitingLoop(function)) {
      passes.addPass(llvm::LoopSimplifyPass());
      passes.addPass(llvm::LCSSAPass());
      passes.addPass(loops::CheckOverlap());
      passes.addPass(pipeline.builder().buildFunctionSimplificationPipeline(level, llvm::ThinOrFullLTOPhase::None));
    }
    passes.addPass(loops::ReleaseLoops());
    pipeline.Run(std::move(passes), function);
  }
  pipeline.ForgetAnalyses();  // Costs depend on a function's width of vectors.
}

}  // namespace

void RemoveUnreachable(llvm::Module& module) {
  llvm::ModuleAnalysisManager unused;
  llvm::GlobalDCEPass().run(module, unused);
}

void FoldConstants(Ir& ir, llvm::Function& function) {
  llvm::FunctionPassManager passes;
  passes.addPass(llvm::SROAPass(llvm::SROAOptions::PreserveCFG));
  passes.addPass(llvm::SCCPPass());
  passes.addPass(llvm::EarlyCSEPass());
  passes.addPass(llvm::SimplifyCFGPass());
  Pipeline(ir).Run(std::move(passes), function);
}

void Sanitize(Ir& ir) {
  const auto any_has = [&ir](llvm::Attribute::AttrKind kind) {
    return llvm::any_of(*ir.module, [kind](const llvm::Function& function) { return function.hasFnAttribute(kind); });
  };
  llvm::ModulePassManager passes;
  if (any_has(llvm::Attribute::SanitizeAddress)) {
    // Nothing would tell the sanitizer of the code's own constants, nor take that back when the code is unloaded.
    llvm::GlobalValue::SanitizerMetadata unchecked;
    unchecked.NoAddress = true;
    for (llvm::GlobalVariable& variable : ir.module->globals()) variable.setSanitizerMetadata(unchecked);
    llvm::AddressSanitizerOptions settings;
    settings.Recover = true;  // The sanitizer's option `halt_on_error` then decides, and that is on by default.
    settings.UseAfterScope = true;
    passes.addPass(llvm::AddressSanitizerPass(settings, /*UseGlobalGC=*/false, /*UseOdrIndicator=*/false,
                                              llvm::AsanDtorKind::None, llvm::AsanCtorKind::None));
  }
  if (any_has(llvm::Attribute::SanitizeThread)) {
    passes.addPass(llvm::createModuleToFunctionPassAdaptor(llvm::ThreadSanitizerPass()));
  }
  if (!passes.isEmpty()) Pipeline(ir).Run(std::move(passes), *ir.module);
}

absl::Status Optimize(Ir& ir, const Request& request, const Options& options) {
  const bool thorough = options.optimization_level >= 2 && !options.skip_expensive_passes;
  llvm::PipelineTuningOptions tuning;
  tuning.LoopVectorization = tuning.LoopInterleaving = tuning.SLPVectorization = tuning.LoopUnrolling = thorough;
  Pipeline pipeline(ir, tuning);
  if (options.optimization_level == 0) {
    pipeline.Run(LeastPasses(), *ir.module);
    return absl::OkStatus();
  }

  using Level = llvm::OptimizationLevel;
  const std::array levels{Level::O0, Level::O1, Level::O2, Level::O3};
  const Level level =
      options.optimize_for_size ? Level::Os : levels.at(static_cast<std::size_t>(options.optimization_level));
  loops::Stage stage = loops::Stage::kBeforeChecks;
  const bool shapes_loops = thorough && !options.optimize_for_size;
  if (shapes_loops) {
    pipeline.builder().registerLateLoopOptimizationsEPCallback(
        [&stage](llvm::LoopPassManager& passes, Level /*level*/) { passes.addPass(loops::ChooseUnrolling(stage)); });
  }
  // Each round may find constants for the specializer and the follower to go on from. Vectorizing comes last.
  constexpr auto kNoLto = llvm::ThinOrFullLTOPhase::None;
  constexpr int kMostRounds = 3;
  bool may_move_result = thorough && request.is_kernel() && request.declaration.result.form == ValueType::Form::kObject;
  for (int round = 1; round <= kMostRounds; ++round) {
    if (ir.follower) pipeline.Run(InlineKernel(), *ir.module);
    pipeline.Run(pipeline.builder().buildModuleSimplificationPipeline(level, kNoLto), *ir.module);
    if (round == kMostRounds) break;
    pipeline.ForgetAnalyses();
    const absl::StatusOr<bool> folded =
        ir.specializer ? ir.specializer->Run(*ir.module->getFunction(kEntryName)) : false;
    if (!folded.ok()) return folded.status();
    const bool reached_threads = thorough && FoldIntoParallelLoops(ir, request.may_add_permanent_code);
    const bool moved_result = may_move_result && BuildResultInLocal(*ir.module->getFunction(kEntryName));
    may_move_result &= !moved_result;
    const bool has_more = ir.follower ? !options.skip_expensive_passes && ir.follower->FollowAgain()
                                      : thorough && round == 1 && PassesConstantsToHelpers(*ir.module);
    if (!*folded && !reached_threads && !moved_result && !has_more) break;
  }
  if (ir.specializer) {
    ir.specializer->Finish(*ir.module);
    pipeline.ForgetAnalyses();
  }
  stage = loops::Stage::kAfterChecks;
  if (shapes_loops) PrepareLoopsForVectorizer(pipeline, *ir.module, level);
  pipeline.Run(pipeline.builder().buildModuleOptimizationPipeline(level, kNoLto), *ir.module);
  if (thorough) KeepRangeTestsWhole(*ir.module);
  return ir.Diagnosed();
}

}  // namespace hotforge::cpu::detail

#include "steps.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Transforms/Utils/LCSSA.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>

#include "base/cleanup.hpp"
#include "base/pass_runner.hpp"
#include "emit/assembly_probe.hpp"
#include "emit/emit.hpp"
#include "emit/link.hpp"
#include "emit/sanitize.hpp"
#include "emit/source_lines.hpp"
#include "escape/permanent.hpp"
#include "exchange/names.hpp"
#include "import/barriers.hpp"
#include "import/call_follower.hpp"
#include "import/frames.hpp"
#include "import/literals.hpp"
#include "import/lower.hpp"
#include "import/prepare.hpp"
#include "import/promises.hpp"
#include "import/refusals.hpp"
#include "import/register_pairs.hpp"
#include "import/retarget.hpp"
#include "import/slots.hpp"
#include "import/wipes.hpp"
#include "loops/invariants.hpp"
#include "loops/overlap.hpp"
#include "loops/range_tests.hpp"
#include "loops/result_in_local.hpp"
#include "loops/sums_across_calls.hpp"
#include "loops/unrolling.hpp"
#include "pipeline/optimize.hpp"
#include "specialize/constant_arguments.hpp"
#include "specialize/lambdas.hpp"
#include "specialize/tree_tables.hpp"

namespace hotforge::cpu::detail {
namespace {

llvm::Module& ModuleOf(Job& job) { return *job.workspace.module; }

llvm::Function& AdapterOf(Job& job) {
  llvm::Function* adapter = ModuleOf(job).getFunction(kAdapterName);
  if (adapter == nullptr || adapter->isDeclaration())
    Require(absl::NotFoundError("the file must define @hotforge_entry"));
  return *adapter;
}

/// Returns the workspace, for a step that would crash without an adapter.
Workspace& WithAdapter(Job& job) {
  AdapterOf(job);
  return job.workspace;
}

void ForEachDefinition(Job& job, std::invocable<llvm::Function&> auto step) {
  for (llvm::Function* function : llvm::to_vector(llvm::make_pointer_range(ModuleOf(job)))) {
    if (!function->isDeclaration()) step(*function);
  }
}

/// Runs a function pass on loops in the form that the optimizer gives them.
void RunOnLoops(Job& job, auto pass) {
  llvm::FunctionPassManager passes;
  passes.addPass(llvm::LoopSimplifyPass());
  passes.addPass(llvm::LCSSAPass());
  passes.addPass(std::move(pass));
  llvm::ModulePassManager outer;
  outer.addPass(llvm::createModuleToFunctionPassAdaptor(std::move(passes)));
  PassRunner(job.workspace).Run(std::move(outer), ModuleOf(job));
}

/// Takes the file for the host's code, imports its adapter into a new module, and runs `step` on that.
void ImportAnd(Job& job, llvm::function_ref<void(CallFollower&)> step) {
  const HostGraph graph = HostGraphOf(AdapterOf(job));
  job.workspace.module = std::make_unique<llvm::Module>("", job.workspace.context);
  job.workspace.SetTarget();
  CallFollower follower(job.workspace, graph, job.target, job.options, AssemblyStandsAlone);
  if (follower.ImportAdapter(job.request) == nullptr) Require(absl::InternalError("the adapter was not imported"));
  step(follower);
  RemoveUnreachable(ModuleOf(job));
}

std::string TakeObject(Job& job) {
  const std::unique_ptr<llvm::Module> module = std::move(job.workspace.module);
  return Require(EmitObject(job.workspace, *module));
}

void SpecializeStep(Job& job) {
  const auto specializer = SpecializerFor(job.workspace, job.request, job.options, job.nodes);
  specializer->Run(AdapterOf(job));
  PassRunner runner(job.workspace);
  specializer->Finish(AdapterOf(job), runner.function_analyses());
  Compiled compiled;
  ExplainFolding(job.request, job.options, specializer.get(), "", compiled);
  for (const llvm::StringRef remark : llvm::split(compiled.not_folded, '\n')) {
    if (!remark.empty()) llvm::outs() << "; remark: " << remark << '\n';
  }
}

void OptimizeStep(Job& job) {
  const auto specializer = SpecializerFor(job.workspace, job.request, job.options, job.nodes);
  Require(Optimize(WithAdapter(job), job.request, job.options, nullptr, specializer.get()));
}

void UnrollingStep(Job& job) {
  const loops::Stage stage = job.after_checks ? loops::Stage::kAfterChecks : loops::Stage::kBeforeChecks;
  RunOnLoops(job, llvm::createFunctionToLoopPassAdaptor(loops::ChooseUnrolling(stage)));
}

void PermanentStep(Job& job) {
  const PermanentPart part = SplitOffPermanentPart(*AdapterOf(job).getParent());
  for (const PlainConstant& constant : part.constants) {
    llvm::outs() << "; permanent constant " << constant.name << ": " << llvm::toHex(constant.bytes) << '\n';
  }
  if (part.module) PrintModule(*part.module);
  llvm::outs() << "; the rest can be unloaded\n";
}

void EmitStep(Job& job) {
  llvm::outs() << Require(EmitAssembly(job.workspace));
  job.workspace.module.reset();
}

void LinkStep(Job& job) {
  const Image image = Require(Link(TakeObject(job), /*for_gdb=*/false));
  for (const auto& [name, offset] : image.exports) llvm::outs() << "export " << name << " at " << offset << '\n';
  for (const Image::Import& import : image.imports) {
    llvm::outs() << "import " << import.name << (import.may_be_absent ? ", which may be absent\n" : "\n");
  }
  llvm::outs() << "own addresses: " << image.own_addresses.size() << "\nframes: " << image.frames.size() << '\n';
}

void SourceLinesStep(Job& job) {
  for (const SourceLine& line : SourceLinesOf(TakeObject(job))) {
    llvm::outs() << "offset " << line.offset << ": " << line.file << ':' << line.line << '\n';
  }
}

}  // namespace

const std::map<std::string, Step>& Steps() {
  static const std::map<std::string, Step> kSteps{
      {"parse", [](Job& /*job*/) {}},  // Every step starts with it.
      {"lower", [](Job& job) { Require(LowerCode(job.workspace, job.request)); }},
      {"prepare", [](Job& job) { Prepare(WithAdapter(job), job.options); }},
      {"refusals", [](Job& job) { Require(CheckSupported(job.workspace, job.target)); }},
      {"retarget",
       [](Job& job) { ForEachDefinition(job, [&](auto& function) { Retarget(function, job.target, job.options); }); }},
      {"promises", [](Job& job) { llvm::for_each(ModuleOf(job), WithdrawPromises); }},
      {"barriers", [](Job& job) { ForEachDefinition(job, AddBarriers); }},
      {"needless-barriers", [](Job& job) { RemoveNeedlessBarriers(ModuleOf(job)); }},
      {"frames", [](Job& job) { ForEachDefinition(job, KeepFrameAsInHost); }},
      {"wipes", [](Job& job) { ForEachDefinition(job, MarkFillsOfResult), RunOnLoops(job, KeepWipes()); }},
      {"register-pairs", [](Job& job) { ForEachDefinition(job, SplitRegisterPairs); }},
      {"slots", [](Job& job) { BindSlots(AdapterOf(job), job.request); }},
      {"literals", [](Job& job) { ForEachDefinition(job, MarkLiterals); }},
      {"import", [](Job& job) { ImportAnd(job, [](CallFollower& /*host*/) {}); }},
      {"follow-calls", [](Job& job) { ImportAnd(job, [](CallFollower& host) { Require(host.FollowCalls()); }); }},
      {"fold-constants",
       [](Job& job) { ForEachDefinition(job, [&](auto& function) { FoldConstants(job.workspace, function); }); }},
      {"specialize", SpecializeStep},
      {"lambdas",
       [](Job& job) {
         ImportAnd(job, [&](CallFollower& host) { FoldIntoLambdas(job.workspace, job.options, host); });
       }},
      {"tree-tables", [](Job& job) { specializer::WalkTreesByTables(ModuleOf(job), /*least_tests=*/1); }},
      {"invariants", [](Job& job) { RunOnLoops(job, loops::HoistInvariants()); }},
      {"overlap", [](Job& job) { RunOnLoops(job, loops::CheckOverlap()); }},
      {"unrolling", UnrollingStep},
      {"release-loops", [](Job& job) { RunOnLoops(job, loops::ReleaseLoops()); }},
      {"result-in-local", [](Job& job) { ForEachDefinition(job, loops::BuildResultInLocal); }},
      {"range-tests", [](Job& job) { loops::KeepRangeTestsWhole(ModuleOf(job)); }},
      {"sums-across-calls", [](Job& job) { loops::KeepSumsOnStack(ModuleOf(job)); }},
      {"optimize", OptimizeStep},
      {"permanent", PermanentStep},
      {"sanitize", [](Job& job) { Sanitize(job.workspace); }},
      {"emit", EmitStep},
      {"link", LinkStep},
      {"source-lines", SourceLinesStep},
  };
  return kSteps;
}

}  // namespace hotforge::cpu::detail

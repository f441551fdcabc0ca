#include "specializer.hpp"

#include <llvm/IR/AttributeMask.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "base/cleanup.hpp"
#include "call_planning.hpp"
#include "entry_check.hpp"
#include "merging.hpp"
#include "node_addresses.hpp"
#include "sampling.hpp"
#include "splitting.hpp"
#include "tables.hpp"
#include "tree_tables.hpp"
#include "unread_addresses.hpp"
#include "writer.hpp"

namespace hotforge::cpu::detail::specializer {
namespace {

/// Replaces the adapter's body by its residual code, `version`, and supplies that function's extra parameters.
void ReplaceByResidualCode(llvm::Function& version, llvm::Function& adapter, const ConstantMemory& memory) {
  llvm::Argument* parameter = version.arg_begin();
  for (llvm::Argument& own : adapter.args()) (parameter++)->replaceAllUsesWith(&own);
  for (const ConstantMemory::Graph& graph : memory.graphs()) {
    llvm::IRBuilder<> builder(version.getEntryBlock().getTerminator());
    (parameter++)
        ->replaceAllUsesWith(builder.CreateBitOrPointerCast(adapter.getArg(graph.argument), builder.getPtrTy()));
    // Every node is now reached through the root, so only the attributes that say how it is passed still hold.
    llvm::AttributeSet promises = adapter.getAttributes().getParamAttrs(graph.argument);
    if (adapter.getArg(graph.argument)->hasByValAttr()) {
      for (const auto kept : {llvm::Attribute::ByVal, llvm::Attribute::Alignment})
        promises = promises.removeAttribute(adapter.getContext(), kept);
    }
    adapter.removeParamAttrs(graph.argument, llvm::AttributeMask(promises));
  }
  if (parameter != version.arg_end()) {
    llvm::IRBuilder<> builder(version.getEntryBlock().getTerminator());
    llvm::Value* const has_exited = builder.CreateAlloca(builder.getInt1Ty());
    builder.CreateStore(builder.getFalse(), has_exited);
    parameter->replaceAllUsesWith(has_exited);
  }
  adapter.deleteBody();
  adapter.removeFnAttr(llvm::Attribute::Memory);
  adapter.splice(adapter.end(), &version);
  if (version.hasPersonalityFn()) adapter.setPersonalityFn(version.getPersonalityFn());
  adapter.setSubprogram(version.getSubprogram());
  version.eraseFromParent();
}

/// A later run can find only what optimizing has exposed, which is not worth a second look at much code, nor at
/// what has become tables.
bool MayGainFromAnotherRun(const llvm::Function& adapter) {
  constexpr std::size_t kMostInstructions = 4000;
  return adapter.getParent()->getInstructionCount() <= kMostInstructions &&
         llvm::none_of(*adapter.getParent(), WalksTrees) &&
         llvm::any_of(llvm::instructions(adapter), [](const llvm::Instruction& instruction) {
           return llvm::isa<llvm::CallBase>(instruction) && !llvm::isa<llvm::IntrinsicInst>(instruction);
         });
}

}  // namespace

Specializer::Specializer(const Workspace& workspace, const Request& request, ConstantMemory memory,
                         const Budget& budget, HostCode& host)
    : workspace_(workspace), request_(request), memory_(std::move(memory)), host_(host), budget_(budget) {
  suspects_.AddStableNodes();
  if (request.may_guard() && request.guarding != Request::Guarding::kWhatMayBeWritten) suspects_.AddAll();
}

bool Specializer::Run(llvm::Function& adapter) {
  // A later run would fold what the profile has left out.
  if (has_run_ && memory_.has_profile()) return false;
  if (has_run_ && !MayGainFromAnotherRun(adapter)) return false;
  const bool has_folded = Rewrite(adapter);
  RemoveUnreachable(*adapter.getParent());
  if (!has_folded) return false;
  // The next two steps suit only a CPU.
  if (llvm::Triple(adapter.getParent()->getTargetTriple()).isNVPTX()) return true;
  if (has_graphs()) WalkTreesByTables(*adapter.getParent());
  SplitLongFunctions(workspace_);
  return true;
}

bool Specializer::Rewrite(llvm::Function& adapter) {
  const bool is_first = !std::exchange(has_run_, true);
  std::vector<llvm::Function*> versions;
  {
    const Evaluator evaluator(adapter.getParent()->getDataLayout(), memory_, suspects_, host_);
    Planner planner(evaluator, host_, is_first, request_.may_guard());
    const Version* const root =
        planner.PlanUntilSettled(adapter, ArgumentsOf(adapter, evaluator, is_first), budget_,
                                 [this](const Version& planned) { return FindWrites(planned); });
    if (root == nullptr) return false;
    const bool may_unroll = budget_.function > 0;
    const bool is_large = budget_.IsStrainedBy(memory_.size());
    budget_ = planner.budget();
    // Once the budget is spent, later runs unroll nothing, since an outer loop would multiply the code.
    if (planner.has_met_budget()) budget_.function = 0;
    Writer writer(evaluator, budget_, request_.guarding == Request::Guarding::kAllAndCount);
    if (root->is_useful) versions = writer.Write(*root);
    const bool has_not_fitted =
        request_.is_cut_short || (is_large && (planner.has_met_budget() || budget_.module == 0));
    if (is_first && may_unroll && request_.may_sample && has_not_fitted) AddTwin(adapter, *root, host_);
    findings_.Review(*root, evaluator, [&writer](const Version& version) { return writer.HasWritten(version); });
  }
  if (is_first) remarks_ = findings_.Remarks();
  if (is_first && memory_.has_profile())
    remarks_.insert(remarks_.begin(),
                    "only the paths that ran in a sample of calls are folded, since all would pass the budget");
  if (!versions.empty()) {
    ReplaceByResidualCode(*versions.front(), adapter, memory_);
    InlineFromTheRoot(llvm::ArrayRef(versions).drop_front());
  }
  return !versions.empty();
}

/// A root that is read-only or null is only guessed to be so, and needs an instruction that can have the guard.
std::vector<Known> Specializer::ArgumentsOf(llvm::Function& adapter, const Evaluator& evaluator,
                                            bool is_first_run) const {
  std::vector<Known> arguments(adapter.arg_size());
  for (const ConstantMemory::Graph& graph : memory_.graphs()) {
    Known root = evaluator.AddressOf(graph.first_node);
    const ConstantMemory::Node& node = memory_.node(graph.first_node);
    llvm::Argument& given = *adapter.getArg(graph.argument);
    if (graph.is_stable() && node.count == 0) root = Known::Of(llvm::Constant::getNullValue(given.getType()));
    root.is_guess |= graph.is_stable();
    if (is_first_run || !root.is_guess) arguments[graph.argument] = root;
    if (is_first_run && graph.is_stable() && (node.count == 0 || node.place)) {
      llvm::Value* const guarded =
          llvm::IRBuilder<>(&*adapter.getEntryBlock().getFirstNonPHIOrDbgOrAlloca()).CreateFreeze(&given);
      given.replaceUsesWithIf(guarded, [guarded](const llvm::Use& use) { return use.getUser() != guarded; });
    }
  }
  return arguments;
}

/// Returns whether the plans write a fact that they trust. Each round only adds suspects or refuses functions.
bool Specializer::FindWrites(const Version& root) {
  bool changed = false;
  const auto refuse = [&changed](const Version& version) { changed = version.lineage->is_refused = true; };
  llvm::DenseSet<const Original*> seen;
  for (const Version* version : VersionsFrom(root)) {
    const Original& original = *version->original;
    if (version->may_exit && !version->restarts && seen.insert(&original).second &&
        !ResumeFunction::CanBeMadeOf(original.function()))
      refuse(*version);
    for (const BlockCopy* copy : version->reached) {
      for (const Write& write : copy->writes) changed |= suspects_.Add(write);
      // One thread of a region could not make the others exit.
      for (const BlockCopy::Call& call : copy->calls) {
        if (call.callee != nullptr && call.callee->may_exit &&
            IsFork(*llvm::cast<llvm::CallBase>(call.instruction)->getCalledOperand()))
          refuse(*call.callee);
      }
    }
  }
  return changed;
}

void Specializer::AddPasses(llvm::FunctionPassManager& passes) const {
  if (!memory_.graphs().empty()) passes.addPass(ReadFromTables(memory_, suspects_));
  passes.addPass(RemoveUnreadAddresses());
}

void Specializer::Finish(llvm::Function& adapter, llvm::FunctionAnalysisManager& analyses) const {
  if (memory_.graphs().empty()) return;
  const auto is_relied_on = [this](std::uint32_t node) {
    return findings_.ReliesOn(node) && !suspects_.IsAdrift(node) && !memory_.IsStable(node);
  };
  if (request_.may_guard()) {
    CheckWritesAtEntry(adapter, request_, memory_, is_relied_on,
                       analyses.getResult<llvm::ScalarEvolutionAnalysis>(adapter));
  }
  LoadNodeAddresses(*adapter.getParent(), memory_);
  AskSamplerAtEntry(adapter, request_, memory_);
}

bool Specializer::HasFolded(unsigned argument) const {
  return llvm::any_of(llvm::seq(memory_.node_count()), [&](std::uint32_t node) {
    return findings_.ReliesOn(node) && memory_.graphs()[memory_.node(node).graph].argument == argument;
  });
}

}  // namespace hotforge::cpu::detail::specializer

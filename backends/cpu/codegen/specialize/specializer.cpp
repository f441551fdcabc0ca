#include "specializer.hpp"

#include <llvm/Analysis/InlineCost.h>
#include <llvm/IR/AttributeMask.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <algorithm>

#include "node_addresses.hpp"
#include "writer.hpp"

namespace hotforge::cpu::detail::specializer {
namespace {

/// LLVM's time over straight-line code is quadratic in its length, and nested loops multiply the length. So the code
/// may grow only in proportion to the constants.
Budget BudgetFor(std::size_t fact_count, std::size_t flat_bytes, std::size_t most_instructions) {
  const std::size_t items = fact_count + flat_bytes / 16;
  const std::size_t function = std::min(2400 + 4 * items, most_instructions / 2);
  return {.module = std::min(2 * function + 8 * fact_count, most_instructions),
          .function = function,
          .copies_of_block = std::min(256 + 4 * (fact_count + flat_bytes), most_instructions),
          .depth = std::min<std::size_t>(2000, most_instructions),
          .steps = 100 * std::min(2400 + 16 * items, most_instructions)};
}

/// Replaces the adapter's body by its residual code, `version`, whose extra parameters are the roots of the graphs.
void ReplaceByResidualCode(llvm::Function& version, llvm::Function& adapter, const ConstantMemory& memory) {
  for (llvm::Argument& parameter : adapter.args()) version.getArg(parameter.getArgNo())->replaceAllUsesWith(&parameter);
  for (const auto& [number, graph] : llvm::enumerate(memory.graphs())) {
    version.getArg(static_cast<unsigned>(adapter.arg_size() + number))
        ->replaceAllUsesWith(adapter.getArg(graph.argument));
    // Every node is now reached through the root.
    adapter.removeParamAttrs(graph.argument,
                             llvm::AttributeMask(adapter.getAttributes().getParamAttrs(graph.argument)));
  }
  adapter.deleteBody();
  adapter.removeFnAttr(llvm::Attribute::Memory);
  adapter.splice(adapter.end(), &version);
  if (version.hasPersonalityFn()) adapter.setPersonalityFn(version.getPersonalityFn());
  adapter.setSubprogram(version.getSubprogram());
  version.eraseFromParent();
}

bool HaveOneTarget(const llvm::Function& a, const llvm::Function& b) {
  return llvm::all_of(std::array{"target-cpu", "target-features"},
                      [&](const char* name) { return a.getFnAttribute(name) == b.getFnAttribute(name); });
}

std::uint64_t BytesOfLocals(const llvm::Function& function) {
  std::uint64_t bytes = 0;
  for (const llvm::Instruction& instruction : function.getEntryBlock()) {
    const auto* local = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
    const auto size = local != nullptr ? local->getAllocationSize(function.getParent()->getDataLayout()) : std::nullopt;
    if (size) bytes += size->getKnownMinValue();
  }
  return bytes;
}

/// Returns the versions that have one caller, and whose locals may go into the caller's frame. Each call allocates the
/// whole frame, however few of a chain's nodes the call reaches. Siblings share stack slots, so the bound applies to
/// each path from the root.
std::vector<llvm::Function*> WithRoomInTheirCaller(llvm::ArrayRef<llvm::Function*> versions) {
  constexpr std::uint64_t kMostBytesOnAPath = 16 << 10;
  llvm::DenseMap<const llvm::Function*, std::uint64_t> bytes_on_path;
  std::vector<llvm::Function*> chosen;
  for (llvm::Function* version : versions) {
    if (!version->hasOneUse() || version->hasFnAttribute(llvm::Attribute::NoInline)) continue;
    const std::uint64_t bytes =
        bytes_on_path.lookup(llvm::cast<llvm::CallBase>(version->user_back())->getFunction()) + BytesOfLocals(*version);
    if (bytes > kMostBytesOnAPath) continue;
    bytes_on_path[version] = bytes;
    chosen.push_back(version);
  }
  return chosen;
}

/// LLVM's inliner works bottom-up, and would simplify the code of a deep tree again at each level. This function
/// inlines the versions that have one caller top-down, in time linear in the code.
void InlineFromTheRoot(llvm::ArrayRef<llvm::Function*> versions) {
  constexpr std::size_t kMostInOneFunction = 12'000;
  llvm::DenseMap<const llvm::Function*, std::size_t> added;
  for (llvm::Function* version : WithRoomInTheirCaller(versions)) {
    if (!version->hasOneUse()) continue;  // Inlining may have deleted the version's call as dead code.
    auto& call = llvm::cast<llvm::CallBase>(*version->user_back());
    llvm::Function& caller = *call.getFunction();
    const std::size_t size = added[&caller] + version->getInstructionCount();
    if (&caller == version || size > kMostInOneFunction || !HaveOneTarget(caller, *version) ||
        !llvm::AttributeFuncs::areInlineCompatible(caller, *version) || !llvm::isInlineViable(*version).isSuccess()) {
      continue;
    }
    llvm::InlineFunctionInfo unused;
    if (!llvm::InlineFunction(call, unused, /*MergeAttributes=*/true).isSuccess()) continue;
    added[&caller] = size;
    version->eraseFromParent();
  }
}

}  // namespace

Specializer::Specializer(ConstantMemory memory, std::size_t flat_bytes, std::size_t most_instructions, HostCode& host)
    : memory_(std::move(memory)), host_(host), budget_(BudgetFor(memory_.size(), flat_bytes, most_instructions)) {}

absl::StatusOr<bool> Specializer::Run(llvm::Function& adapter) {
  std::vector<llvm::Function*> versions;
  {
    const Evaluator evaluator(adapter.getParent()->getDataLayout(), memory_, host_);
    Planner planner(evaluator, host_, budget_);
    std::vector<Known> arguments(adapter.arg_size());
    for (const ConstantMemory::Graph& graph : memory_.graphs())
      arguments[graph.argument] = {Known::Kind::kNode, graph.first_node};
    Original* const original = planner.OriginalOf(adapter);
    const Version* root = original != nullptr ? planner.VersionOf(*original, arguments) : nullptr;
    if (root == nullptr) return false;
    // Once the budget is spent, later runs unroll nothing, since an outer loop would multiply the code.
    if (planner.has_met_budget()) budget_.function = 0;
    Writer writer(memory_, budget_);
    if (root->is_useful) versions = writer.Write(*root);
    findings_.Review(*root, [&writer](const Version& version) { return writer.HasWritten(version); });
  }
  if (!std::exchange(has_run_, true)) remarks_ = findings_.remarks();
  if (!findings_.error().ok()) return findings_.error();
  if (versions.empty()) return false;
  ReplaceByResidualCode(*versions.front(), adapter, memory_);
  InlineFromTheRoot(llvm::ArrayRef(versions).drop_front());
  return true;
}

void Specializer::Finish(llvm::Module& module) const { LoadNodeAddresses(module, memory_); }

bool Specializer::HasFolded(unsigned argument) const {
  return llvm::any_of(llvm::enumerate(memory_.graphs()), [&](const auto& graph) {
    return graph.value().argument == argument && findings_.HasFoldedAnyOf(static_cast<std::uint32_t>(graph.index()));
  });
}

}  // namespace hotforge::cpu::detail::specializer

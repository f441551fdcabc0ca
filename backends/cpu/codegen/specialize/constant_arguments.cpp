#include "constant_arguments.hpp"

#include <hotforge/cpu/detail/convention.hpp>

#include "exchange/symbol_name.hpp"
#include "explorer.hpp"

namespace hotforge::cpu::detail {
namespace {

constexpr std::size_t kWordsOfAFact = 2;  // A type that does not fold, such as a map, has only a `kNode` fact.

unsigned PositionInAdapter(const Declaration& declaration, std::size_t parameter) {
  return static_cast<unsigned>(parameter) + (PassesByValue(declaration.result.form) ? 0 : 1);
}

bool Unrolls(const Options& options) {
  return options.optimization_level >= 2 && !options.skip_expensive_passes && !options.optimize_for_size;
}

bool IsStable(const Request& request, std::size_t parameter) {
  return request.declaration.parameters[parameter].keyed == Keyed::kStable;
}

/// A `Stable` argument that has not been explored has just its root.
specializer::ConstantMemory MemoryFor(const Request& request, const Options& options) {
  static constexpr std::array<std::uint64_t, kWordsOfAFact> kOnlyARoot{
      specializer::Fact::Head(specializer::FactKind::kNode, 0), 1};
  specializer::ConstantMemory memory;
  for (const auto& [parameter, slot] : llvm::enumerate(request.slots)) {
    const unsigned position = PositionInAdapter(request.declaration, parameter);
    const std::size_t graphs = memory.graphs().size();
    if (IsStable(request, parameter)) {
      memory.AddOutline(position, slot.facts.empty() ? std::span<const std::uint64_t>(kOnlyARoot) : slot.facts);
    } else if (Unrolls(options) || !request.arguments[parameter].is_graph) {
      memory.AddGraph(position, slot.facts, slot.notes);
    }
    if (memory.graphs().size() > graphs) memory.SetHotCells(request.arguments[parameter].hot_cells);
  }
  return memory;
}

}  // namespace

specializer::Budget BudgetFor(std::size_t size, const Options& options) {
  constexpr std::size_t kImports = 20'000;
  constexpr std::size_t kDeepest = 4000;
  const std::size_t most = std::min(options.max_specialized_instructions, std::size_t{1} << 40);
  const std::size_t scale = std::max<std::size_t>(most / Options().max_specialized_instructions, 1);
  return {.module = most,
          .function = Unrolls(options) ? most - most / 8 : 0,
          .copies_of_block = (256 + 4 * size) * scale,
          .depth = std::min(most / 40 + 8, kDeepest),
          .steps = 50 * std::min((10'000 + 200 * size) * scale, std::max(most, kImports)),
          .imports = kImports * scale};
}

hotforge::detail::Outline ExploreArguments(llvm::Function& adapter, const Request& request, const Options& options,
                                           const Exploration& exploration, HostCode& host) {
  constexpr std::size_t kSizeOfAnObject = 1024;  // Its real size is not known.
  specializer::ConstantMemory memory = MemoryFor(request, options);
  specializer::Budget budget = BudgetFor(memory.size() + kSizeOfAnObject + exploration.hot.size(), options);
  if (!Unrolls(options)) budget.steps = 0;
  return specializer::ExploreObjects(adapter, std::move(memory), budget, exploration, host);
}

std::unique_ptr<specializer::Specializer> SpecializerFor(const Workspace& workspace, const Request& request,
                                                         const Options& options, HostCode& host) {
  if (options.optimization_level == 0) return nullptr;
  specializer::ConstantMemory memory = MemoryFor(request, options);
  const specializer::Budget budget = BudgetFor(memory.size(), options);
  return std::make_unique<specializer::Specializer>(workspace, request, std::move(memory), budget, host);
}

void ExplainFolding(const Request& request, const Options& options, const specializer::Specializer* specializer,
                    const std::string& unoptimized, Compiled& compiled) {
  if (specializer != nullptr) {
    for (const std::string& remark : specializer->remarks()) compiled.not_folded += remark + '\n';
  }
  for (const auto& [parameter, slot] : llvm::enumerate(request.slots)) {
    const auto warn = [&compiled](const std::string& line) {
      compiled.not_folded += line + '\n';
      if (compiled.warning.empty()) compiled.warning = line;
    };
    if (IsStable(request, parameter) && Unrolls(options) && slot.facts.size() == kWordsOfAFact &&
        slot.facts.back() != 0) {
      warn("nothing in argument " + std::to_string(parameter) +
           " steers the code, so Stable gains nothing; to fold its numbers, mark it Const");
    }
    if (!request.arguments[parameter].is_constant) continue;
    const bool is_null = slot.facts.empty() && request.arguments[parameter].is_graph;
    if (slot.bytes || slot.count >= 0 || is_null) continue;
    // Options that turn the specializer off need no warning.
    if (!slot.facts.empty() &&
        (!Unrolls(options) || specializer->HasFolded(PositionInAdapter(request.declaration, parameter))))
      continue;
    warn("nothing of argument " + std::to_string(parameter) +
         " was folded, so its code is compiled again for no gain; " +
         (slot.facts.size() <= kWordsOfAFact ? "use a type that folds"
                                             : "not_folded() of a Lease's executable says why") +
         ", or leave it unmarked");
  }
  // Alone, the remarks would blame the code, when only the build flags need to change.
  if (!compiled.not_folded.empty() && !unoptimized.empty()) {
    compiled.not_folded.insert(
        0,
        ReadableName(unoptimized) + " was built without optimization, so less is folded; build it with -O1 or more\n");
  }
}

}  // namespace hotforge::cpu::detail

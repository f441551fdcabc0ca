#include "constant_arguments.hpp"

#include <hotforge/cpu/detail/convention.hpp>

#include "exchange/symbol_name.hpp"

namespace hotforge::cpu::detail {
namespace {

constexpr std::size_t kWordsOfAFact = 2;  // A type that does not fold, such as a map, has only a `kNode` fact.

unsigned PositionInAdapter(const Declaration& declaration, std::size_t parameter) {
  return static_cast<unsigned>(parameter) + (PassesByValue(declaration.result.form) ? 0 : 1);
}

}  // namespace

std::unique_ptr<specializer::Specializer> SpecializerFor(const Request& request, const Options& options,
                                                         HostCode& host) {
  const Declaration& declaration = request.declaration;
  if (options.optimization_level < 2 || options.skip_expensive_passes || options.optimize_for_size) return nullptr;
  specializer::ConstantMemory memory;
  std::size_t flat_bytes = 0;
  for (const auto& [parameter, slot] : llvm::enumerate(request.slots)) {
    memory.AddGraph(PositionInAdapter(declaration, parameter), slot.facts, slot.notes);
    const Parameter& declared = declaration.parameters[parameter];
    if (slot.bytes && declared.keyed == Keyed::kValue && !PassesByValue(declared.type.form))
      flat_bytes += slot.bytes->size();
  }
  if (memory.graphs().empty() && flat_bytes == 0) return nullptr;
  return std::make_unique<specializer::Specializer>(std::move(memory), flat_bytes, options.max_specialized_instructions,
                                                    host);
}

void ExplainFolding(const Request& request, const specializer::Specializer* specializer, const std::string& unoptimized,
                    Compiled& compiled) {
  if (specializer != nullptr) {
    for (const std::string& remark : specializer->remarks()) compiled.not_folded += remark + '\n';
  }
  for (const auto& [parameter, slot] : llvm::enumerate(request.slots)) {
    if (!request.arguments[parameter].is_constant) continue;
    const bool is_null = slot.facts.empty() && request.arguments[parameter].is_graph;
    if (slot.bytes || slot.count >= 0 || is_null) continue;
    // Options that turn the specializer off need no warning.
    if (!slot.facts.empty() &&
        (specializer == nullptr || specializer->HasFolded(PositionInAdapter(request.declaration, parameter))))
      continue;
    const std::string line = "nothing of argument " + std::to_string(parameter) +
                             " was folded, so its code is compiled again for no gain; " +
                             (slot.facts.size() <= kWordsOfAFact ? "use a type that folds"
                                                                 : "not_folded() of a Lease's executable says why") +
                             ", or leave it unmarked";
    compiled.not_folded += line + '\n';
    if (compiled.warning.empty()) compiled.warning = line;
  }
  // Alone, the remarks would blame the code, when only the build flags need to change.
  if (!compiled.not_folded.empty() && !unoptimized.empty()) {
    compiled.not_folded.insert(
        0,
        ReadableName(unoptimized) + " was built without optimization, so less is folded; build it with -O1 or more\n");
  }
}

}  // namespace hotforge::cpu::detail

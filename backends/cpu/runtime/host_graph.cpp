#include "host_graph.hpp"

#include <span>
#include <unordered_map>

#include "compiler.hpp"
#include "markers.hpp"

namespace hotforge::cpu::detail {
namespace {

/// The walk is breadth first, so in a large program it keeps the definitions that are nearest to the kernel. A call of
/// any other goes to the host.
constexpr std::size_t kMostDefinitions = 8192;

template <class T>
const T* TargetOf(const std::int32_t& distance) {
  return distance == 0 ? nullptr : reinterpret_cast<const T*>(reinterpret_cast<const char*>(&distance) + distance);
}

absl::Status NoBitcode(const absl::Status& why) {
  return absl::FailedPreconditionError(
      !absl::IsFailedPrecondition(why)
          ? "the kernel has no bitcode; build the file that defines it with hotforge-cc or hotforge-c++"
          : "the kernel was built by the drivers of another release of Hotforge than this library's; build it again");
}

/// Builds one HostGraph. It is a local variable of `WalkHost`.
class Walk {
 public:
  absl::StatusOr<HostGraph> Run(HostKernel kernel) && {
    const absl::StatusOr<const DefinitionRecord*> entry = markers_.Find(kernel.entry);
    if (!entry.ok() || *entry == nullptr) return NoBitcode(entry.status());
    NumberOf(*entry);
    while (graph_.definitions.size() < records_.size()) Read(*records_[graph_.definitions.size()]);

    for (const HostGraph::Reference& reference : graph_.definitions.front().references) {
      if (reference.definition || kernel.function == nullptr || graph_.symbols[reference.symbol] != kernel.function)
        continue;
      if (const auto found = markers_.Find(kernel.function); !found.ok()) return NoBitcode(found.status());
    }
    graph_.digest = Digest(facts_);
    return std::move(graph_);
  }

 private:
  void Read(const DefinitionRecord& record) {
    HostGraph::Definition definition{
        NumberOf(*TargetOf<ModuleRecord>(record.module)), record.value, record.instructions, {}};
    Note(definition.module, definition.value, record.reference_count);
    definition.references.reserve(record.reference_count);
    for (const ReferenceRecord& listed :
         std::span(reinterpret_cast<const ReferenceRecord*>(&record + 1), record.reference_count)) {
      const HostGraph::Reference& reference = definition.references.emplace_back(Resolve(listed));
      Note(reference.value, reference.symbol, reference.offset, reference.definition.value_or(UINT32_MAX),
           graph_.symbols[reference.symbol] == nullptr);
    }
    graph_.definitions.push_back(std::move(definition));
  }

  HostGraph::Reference Resolve(const ReferenceRecord& record) {
    const auto has = [&record](std::uint32_t flag) { return (record.value_and_flags & flag) != 0; };
    const std::uint32_t value = record.value_and_flags >> ReferenceRecord::kFlagBits;
    const char* address =
        has(ReferenceRecord::kIndirect) ? *TargetOf<const char*>(record.address) : TargetOf<char>(record.address);
    if (has(ReferenceRecord::kLabel)) {
      const char* first = *TargetOf<const char*>(record.definition);
      return {value, SymbolAt(first), address - first, std::nullopt};
    }
    const auto* own = TargetOf<DefinitionRecord>(record.definition);
    const DefinitionRecord* definition =
        has(ReferenceRecord::kFunction) ? FunctionAt(address, own) : ConstantAt(address, own);
    return {value, SymbolAt(address), 0, definition != nullptr ? NumberOf(definition) : std::nullopt};
  }

  /// The module's own copy of an inline function is preferred, so that the code depends on no further file.
  const DefinitionRecord* FunctionAt(const void* address, const DefinitionRecord* own) const {
    if (own != nullptr && own->digest_of_flags == 0) return own;
    const DefinitionRecord* kept = markers_.Find(address).value_or(own);
    return own != nullptr && kept != nullptr && kept->digest_of_flags == own->digest_of_flags ? own : kept;
  }

  static const DefinitionRecord* ConstantAt(const void* address, const DefinitionRecord* own) {
    return own != nullptr && (own->own_address == 0 || TargetOf<char>(own->own_address) == address) ? own : nullptr;
  }

  /// Two modules that mention one address get one symbol, or else LLVM would take them for different variables.
  std::uint32_t SymbolAt(const void* address) {
    const auto [listed, added] = symbols_.try_emplace(address, graph_.symbols.size());
    if (added || address == nullptr) {
      listed->second = static_cast<std::uint32_t>(graph_.symbols.size());
      graph_.symbols.push_back(address);
    }
    return listed->second;
  }

  std::optional<std::uint32_t> NumberOf(const DefinitionRecord* record) {
    if (const auto listed = definitions_.find(record); listed != definitions_.end()) return listed->second;
    if (records_.size() == kMostDefinitions) return std::nullopt;
    records_.push_back(record);
    return definitions_[record] = static_cast<std::uint32_t>(records_.size() - 1);
  }

  std::uint32_t NumberOf(const ModuleRecord& record) {
    const auto [listed, added] = modules_.try_emplace(&record, graph_.modules.size());
    if (added) {
      graph_.modules.push_back(
          {{reinterpret_cast<const char*>(&record + 1), record.compressed_bytes}, record.bitcode_bytes});
      facts_.append(record.digest.data(), record.digest.size());
    }
    return listed->second;
  }

  void Note(std::integral auto... numbers) {
    (facts_.append(reinterpret_cast<const char*>(&numbers), sizeof numbers), ...);
  }

  const MarkerFinder markers_;
  HostGraph graph_;
  std::string facts_;  // The digest is of these.
  std::vector<const DefinitionRecord*> records_;
  std::unordered_map<const DefinitionRecord*, std::uint32_t> definitions_;
  std::unordered_map<const ModuleRecord*, std::uint32_t> modules_;
  std::unordered_map<const void*, std::uint32_t> symbols_;
};

}  // namespace

absl::StatusOr<HostGraph> WalkHost(HostKernel kernel) { return Walk().Run(kernel); }

}  // namespace hotforge::cpu::detail

#include "walk.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <set>
#include <span>
#include <unordered_map>

#include "exchange/compiler.hpp"
#include "exchange/math_names.hpp"
#include "helpers.hpp"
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

/// The word may lie just outside a vtable, where the address sanitizer would object.
[[gnu::no_sanitize_address]] std::int64_t ReadWord(const char* place) {
  return *reinterpret_cast<const volatile std::int64_t*>(place);
}

absl::Status NoBitcode(const absl::Status& why) {
  return absl::FailedPreconditionError(
      !absl::IsFailedPrecondition(why)
          ? "the kernel has no bitcode; build the file that defines it with hotforge-cc or hotforge-c++, and give it "
            "no section of its own"
          : "the kernel was built by the drivers of another release of Hotforge than this library's; build it again");
}

class Walk final : public HostWalk {
 public:
  absl::Status Start(HostKernel kernel, std::span<const AddressInConstant> addresses) {
    const absl::StatusOr<const DefinitionRecord*> adapter = markers_.Find(kernel.adapter);
    if (!adapter.ok() || *adapter == nullptr) return NoBitcode(adapter.status());
    NumberOf(*adapter);
    ReadAll();

    for (const HostGraph::Reference& reference : graph.definitions.front().references) {
      if (reference.definition) continue;
      const void* address = graph.symbols[reference.symbol];
      const Obstacle obstacle = markers_.ObstacleAt(address);
      Note(static_cast<std::uint8_t>(obstacle));
      if (obstacle != Obstacle::kNone) graph.obstacles[reference.symbol] = obstacle;
      if (kernel.function == nullptr || address != kernel.function) continue;
      if (const auto found = markers_.Find(kernel.function); !found.ok()) return NoBitcode(found.status());
    }
    FindLastingBinaries(kernel);
    AddTargets(addresses);
    graph.digest = Digest(digested_);
    return absl::OkStatus();
  }

  std::uint64_t AddFunction(const void* address) override {
    AddTargets({{{static_cast<const char*>(address), FactKind::kFunction}}});
    return ranks_ - 1;
  }

 private:
  using FactKind = hotforge::detail::FactKind;
  using Target = HostGraph::Target;

  void ReadAll() {
    while (graph.definitions.size() < records_.size()) Read(*records_[graph.definitions.size()]);
  }

  /// A plugin may be closed while the cache has code for its objects, and another may then get the same addresses. So
  /// only the binaries that were loaded at the start, and those that the kernel's own is bound to, give targets.
  void FindLastingBinaries(HostKernel kernel) {
    const auto note_binary = [this](const void* address) {
      if (const MarkerFinder::Segment* segment = markers_.SegmentAt(address)) lasting_binaries_.insert(segment->binary);
    };
    note_binary(kernel.adapter);
    std::ranges::for_each(graph.symbols, note_binary);
    for (const MarkerFinder::Segment& segment : markers_.segments()) {
      if (segment.is_code && Lasts(segment)) code.ranges.emplace_back(segment.start, segment.end);
    }
    for (const MarkerFinder::Segment& segment : markers_.read_only()) {
      if (Lasts(segment)) read_only.ranges.emplace_back(segment.start, segment.end);
    }
  }

  void AddTargets(std::span<const AddressInConstant> addresses) {
    const std::size_t first = std::exchange(ranks_, ranks_ + addresses.size());
    for (std::size_t rank = first; const auto& [address, kind, begin, end] : addresses) {
      if (kind == FactKind::kVtable) AddVtable(rank, address);
      if (kind == FactKind::kFunction) AddTarget(rank, 0, address);
      // Stored code trusts the bytes of a place, so it must not be found for memory that can change.
      if (kind == FactKind::kPlace)
        Note(read_only.Has(reinterpret_cast<std::uintptr_t>(address) + static_cast<std::uintptr_t>(begin),
                           static_cast<std::uint64_t>(end - begin)));
      ++rank;
    }
    ReadAll();
    for (std::size_t i = 0; i < addresses.size(); ++i) {
      const auto label = labels_.find(addresses[i].address);
      if (label != labels_.end()) graph.targets[{first + i, 0}] = label->second;
    }
    for (const auto& [place, target] : graph.targets) {
      Note(place.first, place.second, static_cast<std::uint8_t>(target.kind), target.symbol, target.number);
    }
  }

  [[nodiscard]] bool Lasts(const MarkerFinder::Segment& segment) const {
    return markers_.WasLoadedAtStart(segment.binary) || lasting_binaries_.contains(segment.binary);
  }

  [[nodiscard]] const MarkerFinder::Segment* LastingSegmentAt(const void* address) const {
    const MarkerFinder::Segment* segment = markers_.SegmentAt(address);
    return segment != nullptr && Lasts(*segment) ? segment : nullptr;
  }

  void AddTarget(std::size_t rank, std::int64_t offset, const void* address) {
    if (LastingSegmentAt(address) == nullptr) return;
    if (const DefinitionRecord* record = markers_.Find(address).value_or(nullptr)) {
      graph.targets[{rank, offset}] = {
          Target::Kind::kFunction, SymbolAt(address),
          *NumberOf(record, /*is_target=*/true)};  // NOLINT(bugprone-unchecked-optional-access)
      return;
    }
    const auto* const math = std::ranges::find(
        kMathFunctions, address, [](const MathFunction& function) { return CommonHelper(function.name); });
    if (math != kMathFunctions.end())
      graph.targets[{rank, offset}] = {Target::Kind::kMathFunction, SymbolAt(address), math - kMathFunctions.begin()};
  }

  /// Nothing says how long a vtable is. Its functions are taken up to the first word that is no address of code, and
  /// the offsets in front of it back to the first that is no small number. A word too many is never loaded by valid
  /// code.
  void AddVtable(std::size_t rank, const char* table) {
    const MarkerFinder::Segment* segment = LastingSegmentAt(table);
    constexpr std::int64_t kWord = sizeof(void*);
    const auto word_at = [&](std::int64_t offset) -> std::optional<std::int64_t> {
      if (segment == nullptr || !segment->Has(table + offset, kWord)) return std::nullopt;
      return ReadWord(table + offset);
    };
    for (std::int64_t offset = 0;; offset += kWord) {
      const auto* function = std::bit_cast<const void*>(word_at(offset).value_or(0));
      const MarkerFinder::Segment* home = markers_.SegmentAt(function);
      if (home == nullptr || !home->is_code) break;
      AddTarget(rank, offset, function);
    }
    constexpr std::int64_t kLargestOffset = 1 << 20;
    for (std::int64_t offset = -2 * kWord; offset > -64 * kWord; offset -= kWord) {
      const std::int64_t number = word_at(offset).value_or(kLargestOffset);
      if (number <= -kLargestOffset || number >= kLargestOffset) break;
      graph.targets[{rank, offset}] = {Target::Kind::kNumber, 0, number};
    }
  }

  void Read(const DefinitionRecord& record) {
    HostGraph::Definition definition{NumberOf(*TargetOf<ModuleRecord>(record.module)),
                                     record.value,
                                     record.instructions,
                                     {},
                                     record.uses_environment != 0};
    Note(definition.module, definition.value, record.reference_count);
    definition.references.reserve(record.reference_count);
    for (const ReferenceRecord& listed :
         std::span(reinterpret_cast<const ReferenceRecord*>(&record + 1), record.reference_count)) {
      const HostGraph::Reference& reference = definition.references.emplace_back(Resolve(listed));
      Note(reference.value, reference.symbol, reference.offset, reference.definition.value_or(UINT32_MAX),
           graph.symbols[reference.symbol] == nullptr);
    }
    graph.definitions.push_back(std::move(definition));
  }

  HostGraph::Reference Resolve(const ReferenceRecord& record) {
    const auto has = [&record](std::uint32_t flag) { return (record.value_and_flags & flag) != 0; };
    const std::uint32_t value = record.value_and_flags >> ReferenceRecord::kFlagBits;
    const char* address =
        has(ReferenceRecord::kIndirect) ? *TargetOf<const char*>(record.address) : TargetOf<char>(record.address);
    if (has(ReferenceRecord::kLabel)) {
      const char* first = *TargetOf<const char*>(record.definition);
      labels_[address] = {Target::Kind::kLabel, SymbolAt(first), address - first};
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
    if (own == nullptr || kept == nullptr) return kept;
    const bool has_same_source =
        kept->digest_of_source == own->digest_of_source || kept->digest_of_source == 0 || own->digest_of_source == 0;
    return has_same_source && kept->digest_of_flags == own->digest_of_flags ? own : kept;
  }

  static const DefinitionRecord* ConstantAt(const void* address, const DefinitionRecord* own) {
    return own != nullptr && (own->own_address == 0 || TargetOf<char>(own->own_address) == address) ? own : nullptr;
  }

  /// Two modules that mention one address get one symbol, or else LLVM would take them for different variables.
  std::uint32_t SymbolAt(const void* address) {
    const auto [listed, added] = symbols_.try_emplace(address, graph.symbols.size());
    if (added || address == nullptr) {
      listed->second = static_cast<std::uint32_t>(graph.symbols.size());
      graph.symbols.push_back(address);
    }
    return listed->second;
  }

  std::optional<std::uint32_t> NumberOf(const DefinitionRecord* record, bool is_target = false) {
    if (const auto listed = definitions_.find(record); listed != definitions_.end()) return listed->second;
    if (records_.size() >= kMostDefinitions && !is_target) return std::nullopt;
    records_.push_back(record);
    return definitions_[record] = static_cast<std::uint32_t>(records_.size() - 1);
  }

  std::uint32_t NumberOf(const ModuleRecord& record) {
    const auto [listed, added] = modules_.try_emplace(&record, graph.modules.size());
    if (added) {
      const MarkerFinder::Segment* segment = record.is_for_lto != 0 ? markers_.SegmentAt(&record) : nullptr;
      const std::uint32_t unit =
          segment != nullptr ? lto_units_.try_emplace(segment->binary, listed->second).first->second : listed->second;
      graph.modules.push_back(
          {{reinterpret_cast<const char*>(&record + 1), record.compressed_bytes}, record.bitcode_bytes, unit});
      Note(unit);
      digested_.append(record.digest.data(), record.digest.size());
    }
    return listed->second;
  }

  void Note(std::integral auto... numbers) {
    (digested_.append(reinterpret_cast<const char*>(&numbers), sizeof numbers), ...);
  }

  const MarkerFinder markers_;
  std::unordered_map<const void*, Target> labels_;
  std::set<std::size_t> lasting_binaries_;
  std::map<std::size_t, std::uint32_t> lto_units_;  // It has the unit of each binary that was built with LTO.
  std::size_t ranks_ = 0;
  std::string digested_;
  std::vector<const DefinitionRecord*> records_;
  std::unordered_map<const DefinitionRecord*, std::uint32_t> definitions_;
  std::unordered_map<const ModuleRecord*, std::uint32_t> modules_;
  std::unordered_map<const void*, std::uint32_t> symbols_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HostWalk>> HostWalk::Run(HostKernel kernel,
                                                        std::span<const AddressInConstant> addresses) {
  auto walk = std::make_unique<Walk>();
  if (absl::Status status = walk->Start(kernel, addresses); !status.ok()) return status;
  return walk;
}

}  // namespace hotforge::cpu::detail

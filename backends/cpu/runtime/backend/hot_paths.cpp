#include "hot_paths.hpp"

#include <algorithm>
#include <hotforge/detail/host/live_memory.hpp>
#include <optional>

namespace hotforge::cpu::detail {
namespace {

using hotforge::detail::Fact;
using hotforge::detail::FactKind;
using hotforge::detail::HotCell;

/// A place that was read, and that may be in a constant. A plain value.
struct ReadPlace {
  ReadCount read;
  std::optional<std::size_t> parameter;  // It is set for a cell of a `Const`.
  HotCell cell{};
};

/// Adds the reads of one graph's facts. The call may have changed its graph, so no pointer is trusted.
void AddReadsOfGraph(std::span<const ReadCount> reads, std::span<const std::uint64_t> facts, std::uintptr_t root,
                     std::size_t parameter, std::vector<ReadPlace>& places) {
  hotforge::detail::LiveMemory memory;
  std::vector<std::uintptr_t> nodes{root};  // A node that has not been found is at 0.
  hotforge::detail::ForEachFact(facts, [&](std::size_t node, Fact fact) {
    if (fact.kind() == FactKind::kNode || fact.offset() == Fact::kNoPlace || node >= nodes.size() || nodes[node] == 0)
      return;
    const std::uintptr_t begin = nodes[node] + static_cast<std::uintptr_t>(fact.offset());
    for (auto read = std::ranges::lower_bound(reads, begin, {}, &ReadCount::address);
         read != reads.end() && read->address < begin + fact.size(); ++read) {
      places.push_back({*read, parameter, {node, static_cast<std::int64_t>(read->address - nodes[node])}});
    }
    if (fact.kind() != FactKind::kPointer) return;
    nodes.resize(std::max<std::size_t>(nodes.size(), fact.target() + 1));
    const std::uint64_t pointer = memory.Read(begin, sizeof pointer).value_or(0);
    if (pointer != 0 && nodes[fact.target()] == 0) nodes[fact.target()] = pointer - fact.inside();
  });
}

}  // namespace

std::shared_ptr<HotPaths> FindHotPaths(std::span<const ReadCount> reads, const KernelSource& kernel,
                                       const Specialization& spec, std::span<const std::uintptr_t> roots,
                                       std::size_t most) {
  auto paths = std::make_shared<HotPaths>();
  paths->cells.resize(roots.size());
  std::vector<ReadPlace> places;
  const std::vector<SlotValue> slots = kernel.fill_slots(spec);
  for (std::size_t parameter = 0; parameter < roots.size(); ++parameter) {
    if (hotforge::detail::KeyAccess::IsStable(spec, parameter) || slots[parameter].facts.empty()) continue;
    AddReadsOfGraph(reads, slots[parameter].facts, roots[parameter], parameter, places);
  }
  if (hotforge::detail::KeyAccess::FormOf(spec) != nullptr) {
    for (const ReadCount& read : reads) places.push_back({read, std::nullopt});
  }

  std::ranges::sort(places, {}, [](const ReadPlace& place) { return std::pair(place.read.first, place.parameter); });
  std::size_t repeated = 0;
  std::uint64_t picked = 0;
  std::uint64_t missed = 0;
  for (const auto& [read, parameter, cell] : places) {
    const std::uint32_t weight = read.count > 1 ? read.count : 0;
    (repeated < most ? picked : missed) += weight;
    if (repeated >= most) continue;
    repeated += weight != 0 ? 1 : 0;
    parameter ? paths->cells[*parameter].push_back(cell) : paths->addresses.push_back(read.address);
  }
  // The cells are a part of the code's identity, which should not depend on the order of the calls.
  for (std::size_t parameter = 0; parameter < roots.size(); ++parameter) {
    std::vector<HotCell>& cells = paths->cells[parameter];
    if (!cells.empty() && HasLocalRoot(spec, parameter)) {
      std::erase_if(cells, [](const HotCell& cell) { return cell.node == 0; });
      cells.insert(cells.end(), {{0, 0}, {0, sizeof(void*)}});
    }
    std::ranges::sort(cells);
  }
  return picked > 9 * missed ? paths : nullptr;
}

}  // namespace hotforge::cpu::detail

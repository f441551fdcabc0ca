#include "constant_memory.hpp"

#include <llvm/ADT/STLExtras.h>

namespace hotforge::cpu::detail::specializer {
namespace {

std::int64_t EndOf(Fact fact) { return fact.offset() + static_cast<std::int64_t>(fact.size()); }

/// `HotforgeConstants` may list a member twice, or two members of a union. Every fact is true, so any may be dropped:
/// of overlapping facts the earliest stays, and at one offset the longest.
void SortAndDropOverlaps(std::vector<Fact>& facts) {
  llvm::sort(facts, [](Fact a, Fact b) { return std::pair(a.offset(), EndOf(b)) < std::pair(b.offset(), EndOf(a)); });
  std::int64_t covered = INT64_MIN;
  std::erase_if(facts, [&covered](Fact fact) {
    if (fact.offset() < covered) return true;
    covered = EndOf(fact);
    return false;
  });
}

}  // namespace

void ConstantMemory::AddGraph(unsigned argument, std::span<const std::uint64_t> words,
                              const hotforge::detail::GraphNotes& notes) {
  if (words.empty()) return;
  const auto first = static_cast<std::uint32_t>(nodes_.size());
  const auto graph = static_cast<std::uint32_t>(graphs_.size());
  graphs_.push_back({argument, first, &notes});
  size_ += words.size() / 2;
  hotforge::detail::ForEachFact(words, [&](std::size_t /*node*/, Fact fact) {
    fact.kind() == FactKind::kNode ? nodes_.push_back({graph, fact.value() == 0}) : nodes_.back().facts.push_back(fact);
  });
  for (std::uint32_t number = first; number < nodes_.size(); ++number) {
    SortAndDropOverlaps(nodes_[number].facts);
    if (number != first && !nodes_[number].path) continue;
    for (const Fact fact : nodes_[number].facts) {
      if (fact.kind() != FactKind::kPointer) continue;
      const std::uint32_t target = TargetOf(number, fact);
      if (target == first || nodes_[target].path) continue;
      nodes_[target].path = {number, fact.offset(), static_cast<std::int64_t>(fact.value() & UINT32_MAX)};
    }
  }
}

llvm::ArrayRef<Fact> ConstantMemory::Overlapping(std::uint32_t node, std::int64_t offset, std::uint64_t bytes) const {
  const llvm::ArrayRef<Fact> all = nodes_[node].facts;
  const Fact* first = llvm::partition_point(all, [offset](Fact fact) { return EndOf(fact) <= offset; });
  return llvm::ArrayRef(first, all.end()).take_while([&](Fact fact) {
    return fact.offset() <= offset ? bytes > 0 : static_cast<std::uint64_t>(fact.offset() - offset) < bytes;
  });
}

std::string ConstantMemory::BytesAt(std::uint32_t node, std::int64_t offset, std::uint64_t most) const {
  std::string bytes;
  for (const Fact fact : Overlapping(node, offset, most)) {
    const std::int64_t next = offset + static_cast<std::int64_t>(bytes.size());
    if (!fact.is_data() || fact.offset() > next) break;
    bytes.append(fact.data() + (next - fact.offset()),
                 std::min(static_cast<std::uint64_t>(EndOf(fact) - next), most - bytes.size()));
  }
  return bytes;
}

std::uint32_t ConstantMemory::TargetOf(std::uint32_t from, Fact pointer) const {
  return graphs_[nodes_[from].graph].first_node + static_cast<std::uint32_t>(pointer.value() >> 32);
}

std::string ConstantMemory::MemberName(std::uint32_t node, std::int64_t offset) const {
  const Graph& graph = graphs_[nodes_[node].graph];
  return graph.notes->MemberName(node - graph.first_node, offset);
}

}  // namespace hotforge::cpu::detail::specializer

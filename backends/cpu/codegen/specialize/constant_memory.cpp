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
  Add(argument, words, &notes);
}

void ConstantMemory::AddOutline(unsigned argument, std::span<const std::uint64_t> words) {
  Add(argument, words, nullptr);
}

void ConstantMemory::AddClosure(unsigned argument, std::span<const std::uint64_t> words) {
  AddOutline(argument, words);
  if (!words.empty()) graphs_.back().is_closure = true;
}

void ConstantMemory::SetHotCells(llvm::ArrayRef<hotforge::detail::HotCell> cells) {
  for (const auto& [node, offset] : cells) {
    graphs_.back().has_profile = true;
    hot_cells_.emplace(graphs_.back().first_node + node, offset);
  }
}

bool ConstantMemory::IsCold(std::uint32_t node, std::int64_t offset, std::uint64_t bytes) const {
  if (!graphs_[nodes_[node].graph].has_profile || (!IsStable(node) && Overlapping(node, offset, bytes).empty()))
    return false;
  return hot_cells_.lower_bound({node, offset}) ==
         hot_cells_.lower_bound({node, offset + static_cast<std::int64_t>(bytes)});
}

std::uint32_t ConstantMemory::AddNode(std::uint32_t graph) {
  nodes_.push_back({graph, 1, kStableBit});
  return node_count() - 1;
}

void ConstantMemory::Add(unsigned argument, std::span<const std::uint64_t> words,
                         const hotforge::detail::GraphNotes* notes) {
  if (words.empty()) return;
  const auto first = static_cast<std::uint32_t>(nodes_.size());
  const auto graph = static_cast<std::uint32_t>(graphs_.size());
  graphs_.push_back({argument, first, notes});
  hotforge::detail::ForEachFact(words, [&](std::size_t node, Fact fact) {
    size_ += fact.kind() == FactKind::kBytes ? fact.size() : 1;
    if (fact.kind() == FactKind::kPlace) return void(nodes_.back().place = fact.value());
    if (fact.kind() != FactKind::kNode)
      return fact.offset() != Fact::kNoPlace ? nodes_.back().facts.push_back(fact) : void();
    nodes_.push_back(
        {graph, fact.value(), notes != nullptr ? 1U << (types_ + notes->type_of_node[node]) % 31 : kStableBit});
  });
  if (notes != nullptr) types_ += static_cast<std::uint32_t>(notes->type_names.size());
  for (std::uint32_t number = first; number < nodes_.size(); ++number) {
    SortAndDropOverlaps(nodes_[number].facts);
    if (number != first && !nodes_[number].path) continue;
    for (const Fact fact : nodes_[number].facts) {
      if (fact.kind() != FactKind::kPointer) continue;
      const Known target = TargetOf(number, fact);
      if (target.index != first && !nodes_[target.index].path)
        nodes_[target.index].path = {number, fact.offset(), target.offset};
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

void ConstantMemory::ForEachNodeAt(const Known& address, llvm::function_ref<void(std::uint32_t)> visit) const {
  if (!address.may_be_in_constant()) return;
  if (address.index != Known::kAnyNode) return visit(address.index);
  for (std::uint32_t node = 0; node < nodes_.size(); ++node) {
    if ((nodes_[node].type_bit & address.types) != 0) visit(node);
  }
}

void ConstantMemory::ForEachFactAt(const Known& address, std::uint64_t bytes,
                                   llvm::function_ref<void(std::uint32_t, Fact)> visit) const {
  const std::int64_t stride = address.stride;
  ForEachNodeAt(address, [&](std::uint32_t node) {
    const llvm::ArrayRef<Fact> at_start = Overlapping(node, address.offset, bytes);
    if (stride == 0) return void(llvm::for_each(at_start, [&](Fact fact) { visit(node, fact); }));
    if (nodes_[node].count == 1 && at_start.empty() && !IsStable(node)) return;
    for (const Fact fact : nodes_[node].facts) {
      // This is how far the fact starts after the nearest place at which the access may start.
      const auto after = static_cast<std::uint64_t>(((fact.offset() - address.offset) % stride + stride) % stride);
      if (after < bytes || after + fact.size() > address.stride) visit(node, fact);
    }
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

Known ConstantMemory::TargetOf(std::uint32_t from, Fact pointer) const {
  const std::int64_t inside =
      IsStable(from) ? std::int64_t{static_cast<std::int32_t>(pointer.inside())} : pointer.inside();
  return AddressOf(graphs_[nodes_[from].graph].first_node + pointer.target(), inside);
}

std::string ConstantMemory::MemberName(std::uint32_t node, std::int64_t offset) const {
  const Graph& graph = graphs_[nodes_[node].graph];
  if (graph.is_stable()) return "the member at offset " + std::to_string(offset) + " of a Stable object";
  return graph.notes->MemberName(node - graph.first_node, offset);
}

}  // namespace hotforge::cpu::detail::specializer

#include "suspects.hpp"

#include <llvm/ADT/STLExtras.h>

namespace hotforge::cpu::detail::specializer {

bool Suspects::Add(const Write& write) {
  if (!seen_.insert(write).second) return false;
  const std::size_t before = facts_.size() + adrift_.size();
  memory_.ForEachFactAt(write.address, write.bytes, [this](std::uint32_t node, Fact fact) { AddFact(node, fact); });
  if (write.reaches_children) {
    memory_.ForEachNodeAt(write.address, [&](std::uint32_t node) {
      for (const Fact fact : memory_.node(node).facts) {
        if (fact.kind() == FactKind::kPointer) SetAdrift(memory_.TargetOf(node, fact).index);
      }
    });
  }
  return facts_.size() + adrift_.size() != before;
}

void Suspects::AddStableNodes() {
  for (std::uint32_t node = 0; node < memory_.node_count(); ++node) {
    if (memory_.IsStable(node)) has_stable_ = true, SetAdrift(node);
  }
}

void Suspects::AddAll() {
  for (std::uint32_t node = 0; node < memory_.node_count(); ++node) {
    for (const Fact fact : memory_.node(node).facts) AddFact(node, fact);
  }
}

bool Suspects::HasAnyIn(std::uint32_t node, std::int64_t offset, std::uint64_t bytes) const {
  return HasAnyOf(node) &&
         llvm::any_of(memory_.Overlapping(node, offset, bytes), [this](Fact fact) { return Has(fact); });
}

void Suspects::AddFact(std::uint32_t node, Fact fact) {
  if (memory_.node(node).place) return;
  has_any_.insert(node);
  if (facts_.insert(fact.begin()).second && fact.kind() == FactKind::kPointer)
    SetAdrift(memory_.TargetOf(node, fact).index);
}

void Suspects::SetAdrift(std::uint32_t node) {
  llvm::SmallVector<std::uint32_t> pending{node};
  while (!pending.empty()) {
    const std::uint32_t next = pending.pop_back_val();
    if (memory_.node(next).place || !adrift_.insert(next).second) continue;
    has_any_.insert(next);
    for (const Fact fact : memory_.node(next).facts) {
      facts_.insert(fact.begin());
      if (fact.kind() == FactKind::kPointer) pending.push_back(memory_.TargetOf(next, fact).index);
    }
  }
}

}  // namespace hotforge::cpu::detail::specializer

// Makes outlines with no compiler.
#pragma once

#include <cstddef>
#include <hotforge/detail/graph/outline.hpp>

#include "fake.hpp"

namespace test::outlines {

using hotforge::detail::Cause;
using hotforge::detail::FactKind;
using hotforge::detail::Outline;
using hotforge::detail::StableArgument;

struct Cell {
  std::uint32_t operation = 0;  // It is structure.
  std::uint32_t flag = 0;
  long data = 0;  // It is in no outline.
  const Cell* next = nullptr;
};

inline StableArgument At(const void* object) { return {reinterpret_cast<std::uintptr_t>(object)}; }

/// Adds a fact to the last object. Facts at one offset share a site.
inline void Add(Outline& outline, FactKind kind, std::ptrdiff_t offset, std::uint64_t value,
                Cause::Use use = Cause::Use::kStructure) {
  hotforge::detail::ObjectOutline& object = outline.objects.back();
  object.facts.insert(object.facts.end(), {hotforge::detail::Fact::Head(kind, offset), value});
  object.causes.push_back({use, static_cast<std::uint64_t>(1000 + offset), (object.size() + 1) << 40});
}

inline Outline OutlineOf(const Cell& first) {
  Outline outline{{{}}, {}};
  std::uint64_t count = 0;
  for (const Cell* cell = &first; cell != nullptr; cell = cell->next) {
    Add(outline, FactKind::kNode, 0, 1, Cause::Use::kNone);
    Add(outline, FactKind::kNumber4, offsetof(Cell, operation), cell->operation);
    Add(outline, FactKind::kNumber4, offsetof(Cell, flag), cell->flag, Cause::Use::kFlag);
    if (cell->next != nullptr) Add(outline, FactKind::kPointer, offsetof(Cell, next), ++count << 32);
    if (cell->next == nullptr) Add(outline, FactKind::kNumber8, offsetof(Cell, next), 0);
  }
  return outline;
}

}  // namespace test::outlines

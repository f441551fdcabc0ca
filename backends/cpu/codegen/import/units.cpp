#include "units.hpp"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVector.h>

#include <optional>

namespace hotforge::cpu::detail {
namespace {

/// A function this small, such as a guard's constructor, is taken to set the environment for its caller.
constexpr std::uint32_t kMostInASetter = 24;

}  // namespace

Units::Units(const HostGraph& graph)
    : graph_(graph), controls_environment_(graph.definitions.size()), is_inside_environment_(graph.definitions.size()) {
  const auto is_setter = [&graph](const HostGraph::Reference& reference) {
    if (!reference.definition) return false;
    const HostGraph::Definition& callee = graph.definitions[*reference.definition];
    return callee.uses_environment && callee.instructions <= kMostInASetter;
  };
  std::optional<std::uint32_t> first_unit;
  // The adapter is left out, since it only passes arguments on.
  for (std::uint32_t number = 1; number < graph.definitions.size(); ++number) {
    const HostGraph::Definition& definition = graph.definitions[number];
    if (definition.instructions == 0) continue;  // It is a constant.
    if (!first_unit) first_unit = UnitOf(number);
    has_edges_ |= UnitOf(number) != first_unit;
    controls_environment_[number] = definition.uses_environment || llvm::any_of(definition.references, is_setter);
    if (controls_environment_[number]) MarkInsideEnvironment(number);
  }
}

bool Units::MustStayApart(std::uint32_t caller, std::uint32_t callee) const {
  return is_inside_environment_[caller] && UnitOf(caller) != UnitOf(callee);
}

std::uint32_t Units::UnitOf(std::uint32_t definition) const {
  return graph_.modules[graph_.definitions[definition].module].unit;
}

void Units::MarkInsideEnvironment(std::uint32_t definition) {
  for (llvm::SmallVector<std::uint32_t> pending{definition}; !pending.empty();) {
    const std::uint32_t next = pending.pop_back_val();
    if (is_inside_environment_[next] || UnitOf(next) != UnitOf(definition)) continue;
    is_inside_environment_[next] = true;
    for (const HostGraph::Reference& reference : graph_.definitions[next].references) {
      if (reference.definition) pending.push_back(*reference.definition);
    }
  }
}

}  // namespace hotforge::cpu::detail

#include <hotforge/cuda/detail/kernel_parameters.hpp>

namespace hotforge::cuda::detail {

ConstantFacts WithoutRoot(ConstantFacts range) {
  ConstantFacts elements{{}, std::move(range.notes)};
  core::ForEachFact(range.facts, [&](std::size_t node, core::Fact fact) {
    if (node == 0) return;
    elements.facts.insert(elements.facts.end(), fact.begin(), fact.end());
    if (fact.kind() == core::FactKind::kPointer) elements.facts.back() -= std::uint64_t{1} << 32;
  });
  for (auto* by_node : {&elements.notes.type_of_node, &elements.notes.element_bytes}) by_node->erase(by_node->begin());
  return elements;
}

ConstantFacts FactsOfView(std::span<const std::int64_t> extents, std::span<const std::int64_t> strides) {
  ConstantFacts view{{core::Fact::Head(core::FactKind::kNode, 0), 1}, {{"a view"}, {0}, {0}}};
  // A view is a pointer, then its extents, and then any strides.
  std::ptrdiff_t offset = 0;
  for (const auto& [numbers, unknown] : {std::pair(extents, kUnknownExtent), std::pair(strides, kUnknownStride)}) {
    for (const std::int64_t number : numbers) {
      offset += sizeof number;
      if (number == unknown) continue;
      view.facts.push_back(core::Fact::Head(core::FactKind::kNumber8, offset));
      view.facts.push_back(static_cast<std::uint64_t>(number));
    }
  }
  return view;
}

}  // namespace hotforge::cuda::detail

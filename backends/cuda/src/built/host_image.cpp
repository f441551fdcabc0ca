#include <algorithm>
#include <bit>
#include <cstring>
#include <hotforge/cuda/detail/built_kernel.hpp>

namespace hotforge::cuda::detail {
namespace {

using hotforge::detail::Fact;
using hotforge::detail::FactKind;

/// Where one node goes in the image.
struct Placement {
  std::size_t size = 0;
  std::size_t offset = 0;
  bool has_facts = false;
  bool is_copied = false;  // The root is copied too if a pointer leads back to it.
};

void AddLink(LinkedBytes& from, std::size_t offset, std::uint64_t target) {
  from.links.push_back(offset);
  std::memcpy(&from.bytes[offset], &target, sizeof target);
}

}  // namespace

absl::StatusOr<HostImage> ImageOf(const hotforge::detail::WalkedGraph& graph) {
  constexpr std::size_t kMostAlignment = 256;  // The driver aligns each allocation so.
  const auto nodes = graph.nodes();
  std::vector<Placement> places(nodes.size());
  bool can_be_copied = graph.fault() == hotforge::detail::WalkFault::kNone;
  hotforge::detail::ForEachFact(
      can_be_copied ? graph.words() : graph.words().first(0), [&](std::size_t node, Fact fact) {
        Placement& place = places[node];
        if (fact.kind() == FactKind::kNode) return void(place.size = nodes[node].count * nodes[node].type->bytes);
        can_be_copied &= fact.kind() != FactKind::kVtable && fact.offset() >= 0;
        place.size = std::max(place.size, static_cast<std::size_t>(fact.offset()) + fact.size());
        place.has_facts = true;
        if (fact.kind() == FactKind::kPointer) places[fact.target()].is_copied = true;
      });
  if (!can_be_copied) {
    return absl::InvalidArgumentError(
        "a constant cannot be copied to the device; it must be made of plain structs, with no virtual functions");
  }

  HostImage image;
  image.parameter.bytes.assign(nodes.front().address, places.front().size);
  std::string& pointees = image.pointees.bytes;
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    Placement& place = places[node];
    // A listed pointer to a plain number leads to a node of one byte, and is taken for an address on the device.
    place.is_copied &= place.has_facts || place.size > 1;
    if (!place.is_copied) continue;
    // The type's size is a multiple of its alignment.
    const std::size_t alignment = std::size_t{1} << std::countr_zero(nodes[node].type->bytes | kMostAlignment);
    place.offset = (pointees.size() + alignment - 1) / alignment * alignment;
    pointees.resize(place.offset);
    pointees.append(nodes[node].address, place.size);
  }
  hotforge::detail::ForEachFact(graph.words(), [&](std::size_t node, Fact fact) {
    if (fact.kind() != FactKind::kPointer || !places[fact.target()].is_copied) return;
    const auto offset = static_cast<std::size_t>(fact.offset());
    const std::uint64_t target = places[fact.target()].offset + fact.inside();
    if (node == 0) AddLink(image.parameter, offset, target);
    if (places[node].is_copied) AddLink(image.pointees, places[node].offset + offset, target);
  });
  return image;
}

std::string LinkedBytes::LinkedTo(std::uint64_t start) const {
  std::string linked = bytes;
  for (const std::size_t link : links) {
    std::uint64_t address = 0;
    std::memcpy(&address, &bytes[link], sizeof address);
    address += start;
    std::memcpy(&linked[link], &address, sizeof address);
  }
  return linked;
}

}  // namespace hotforge::cuda::detail

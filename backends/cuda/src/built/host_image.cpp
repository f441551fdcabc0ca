#include <algorithm>
#include <bit>
#include <cstring>
#include <hotforge/cuda/detail/built_kernel.hpp>
#include <optional>

namespace hotforge::cuda::detail {
namespace {

using hotforge::detail::Fact;
using hotforge::detail::FactKind;

/// The host memory that one node takes.
struct Extent {
  const char* start = nullptr;
  std::size_t size = 0;
  std::size_t alignment = 1;
  bool has_facts = false;
  bool is_target = false;
  std::size_t piece = 0;
};

/// Nodes that overlap are copied as one piece, so that pointers into them still compare as they did.
struct Piece {
  const char* start;
  const char* end;
  std::size_t alignment = 1;
  bool has_inner_node = false;  // That is aligned only if the piece is as far from a boundary as it was.
  bool is_wanted = false;       // A pointer leads into it.
  std::optional<std::size_t> offset{};
};

/// Returns nothing if the graph is not made of plain structs.
std::optional<std::vector<Extent>> ExtentsOf(const hotforge::detail::WalkedGraph& graph) {
  constexpr std::size_t kMostAlignment = 256;  // Each copy is aligned so.
  if (graph.fault() != hotforge::detail::WalkFault::kNone) return std::nullopt;
  std::vector<Extent> extents;
  for (const auto& [address, type, count] : graph.nodes()) {
    // A type's size is a multiple of its alignment.
    extents.push_back({address, count * type->bytes, std::size_t{1} << std::countr_zero(type->bytes | kMostAlignment)});
  }
  bool is_plain = true;
  hotforge::detail::ForEachFact(graph.words(), [&](std::size_t node, Fact fact) {
    if (fact.kind() == FactKind::kNode) return;
    is_plain &= fact.kind() != FactKind::kVtable && fact.offset() >= 0;
    extents[node].size = std::max(extents[node].size, static_cast<std::size_t>(fact.offset()) + fact.size());
    extents[node].has_facts = true;
    if (fact.kind() == FactKind::kPointer) extents[fact.target()].is_target = true;
  });
  return is_plain ? std::optional(std::move(extents)) : std::nullopt;
}

/// Gives each node its piece. A listed pointer to a plain number leads to a node with no contents. Unless that is in
/// another node, or just past its end, it is taken for an address on the device.
std::vector<Piece> GatherPieces(std::vector<Extent>& extents) {
  std::vector<Extent*> by_address;
  for (Extent& extent : extents) {
    if (!extent.has_facts && extent.size <= 1 && &extent != extents.data()) extent.size = 0;
    by_address.push_back(&extent);
  }
  // At one address an empty node comes first. It may end one array or start the next, so it joins the two.
  const auto order = [](const Extent* one) {
    return std::pair(reinterpret_cast<std::uintptr_t>(one->start), one->size);
  };
  std::ranges::sort(by_address, {}, order);
  std::vector<Piece> pieces;
  const Extent* last = nullptr;
  for (Extent* extent : by_address) {
    const bool may_touch = extent->size == 0 || (last != nullptr && last->size == 0 && last->start == extent->start);
    if (pieces.empty() || (may_touch ? extent->start > pieces.back().end : extent->start >= pieces.back().end))
      pieces.push_back({extent->start, extent->start});
    Piece& piece = pieces.back();
    piece.end = std::max(piece.end, extent->start + extent->size);
    piece.alignment = std::max(piece.alignment, extent->size != 0 ? extent->alignment : 1);
    piece.has_inner_node |= extent->size != 0 && extent->start != piece.start;
    piece.is_wanted |= extent->is_target;
    extent->piece = pieces.size() - 1;
    last = extent;
  }
  return pieces;
}

void AddLink(LinkedBytes& from, std::size_t offset, std::uint64_t target) {
  from.links.push_back(offset);
  std::memcpy(&from.bytes[offset], &target, sizeof target);
}

}  // namespace

absl::StatusOr<HostImage> ImageOf(const hotforge::detail::WalkedGraph& graph) {
  std::optional<std::vector<Extent>> extents = ExtentsOf(graph);
  if (!extents) {
    return absl::InvalidArgumentError(
        "a constant cannot be copied to the device; it must be made of plain structs, with no virtual functions");
  }
  std::vector<Piece> pieces = GatherPieces(*extents);
  HostImage image;
  image.parameter.bytes.assign(extents->front().start, extents->front().size);
  // The pieces go in the order of their nodes, so that equal graphs have equal images wherever they are.
  std::string& bytes = image.pointees.bytes;
  std::vector<std::optional<std::size_t>> offsets;
  for (const Extent& extent : *extents) {
    std::optional<std::size_t>& offset = offsets.emplace_back();
    Piece& piece = pieces[extent.piece];
    if (!piece.is_wanted || piece.start == piece.end) continue;
    if (!piece.offset) {
      piece.offset = (bytes.size() + piece.alignment - 1) / piece.alignment * piece.alignment +
                     (piece.has_inner_node ? reinterpret_cast<std::uintptr_t>(piece.start) % piece.alignment : 0);
      bytes.resize(*piece.offset);
      bytes.append(piece.start, piece.end);
    }
    offset = *piece.offset + static_cast<std::size_t>(extent.start - piece.start);
  }
  hotforge::detail::ForEachFact(graph.words(), [&](std::size_t node, Fact fact) {
    const std::optional<std::size_t> target = fact.kind() == FactKind::kPointer ? offsets[fact.target()] : std::nullopt;
    if (!target) return;
    const auto place = static_cast<std::size_t>(fact.offset());
    if (node == 0) AddLink(image.parameter, place, *target + fact.inside());
    if (const std::optional<std::size_t> own = offsets[node])
      AddLink(image.pointees, *own + place, *target + fact.inside());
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

#pragma once

#include <llvm/ADT/ArrayRef.h>

#include <cstdint>
#include <hotforge/detail/graph/graph_facts.hpp>
#include <hotforge/detail/graph/graph_notes.hpp>
#include <hotforge/detail/graph/outline.hpp>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "known.hpp"

namespace hotforge::cpu::detail::specializer {

using hotforge::detail::Fact;
using hotforge::detail::FactKind;

/// The memory whose contents are known at compile time: the facts of one call's graphs, indexed by node and offset. The
/// nodes of all graphs share one numbering. Only an exploration adds to it later. The graphs' words and notes must
/// outlive this object.
class ConstantMemory {
 public:
  /// The nodes of `Stable` arguments have no types, and share this bit in `Known::types`.
  static constexpr std::uint32_t kStableBit = 1U << 31;

  /// How residual code finds a node: the pointer at `offset` in node `parent` points `inside` bytes into the node.
  struct Path {
    std::uint32_t parent;
    std::int64_t offset;
    std::int64_t inside;
  };

  /// One node of a graph.
  struct Node {
    std::uint32_t graph;
    std::uint64_t count;         // The number of objects. A node with none may be at any address, or null.
    std::uint32_t type_bit;      // Its bit in `Known::types`, which types may share.
    std::optional<Path> path{};  // Empty for a root, and for a node that no pointer fact leads to.
    std::optional<std::uint64_t>
        place{};                // A *fixed* node of a `Stable` argument is read-only, at the address of this rank.
    std::vector<Fact> facts{};  // Sorted by offset, and disjoint.
  };

  /// Adds the graph of the adapter's argument at that position. Each function or vtable address in `words` must have
  /// been replaced by its *rank*, an index among such addresses.
  void AddGraph(unsigned argument, std::span<const std::uint64_t> words, const hotforge::detail::GraphNotes& notes);
  /// Adds the outline of a `Stable` argument, likewise.
  void AddOutline(unsigned argument, std::span<const std::uint64_t> words);
  /// Adds the outline of a lambda's closure, which is a `Stable` argument that no cache knows of.
  void AddClosure(unsigned argument, std::span<const std::uint64_t> words);
  /// Says which cells of the latest graph are read on the paths that run.
  void SetHotCells(llvm::ArrayRef<hotforge::detail::HotCell> cells);
  /// Adds a node with no facts to the graph of a `Stable` argument, for an exploration.
  std::uint32_t AddNode(std::uint32_t graph);

  /// One graph. `first_node` is the number of its root.
  struct Graph {
    unsigned argument;
    std::uint32_t first_node;
    const hotforge::detail::GraphNotes* notes;  // A `Stable` argument has none.
    bool is_closure = false;
    bool has_profile = false;

    [[nodiscard]] bool is_stable() const { return notes == nullptr; }
  };

  [[nodiscard]] llvm::ArrayRef<Graph> graphs() const { return graphs_; }
  [[nodiscard]] const Node& node(std::uint32_t number) const { return nodes_[number]; }
  [[nodiscard]] bool IsStable(std::uint32_t number) const { return graphs_[nodes_[number].graph].is_stable(); }
  [[nodiscard]] bool IsRoot(std::uint32_t number) const { return graphs_[nodes_[number].graph].first_node == number; }
  [[nodiscard]] bool CanBeFound(std::uint32_t number) const { return nodes_[number].path || IsRoot(number); }
  [[nodiscard]] std::uint32_t node_count() const { return static_cast<std::uint32_t>(nodes_.size()); }
  [[nodiscard]] Known AddressOf(std::uint32_t node, std::int64_t offset = 0) const {
    return {.kind = Kind::kNode, .index = node, .offset = offset, .types = nodes_[node].type_bit};
  }
  /// Counts the facts, and each byte of array contents.
  [[nodiscard]] std::size_t size() const { return size_; }

  /// Returns the facts that overlap a byte range of a node.
  [[nodiscard]] llvm::ArrayRef<Fact> Overlapping(std::uint32_t node, std::int64_t offset, std::uint64_t bytes) const;
  /// Calls `visit(node, fact)` for each fact that an access of `bytes` at an exact or inexact address may overlap. In a
  /// single object, an access that starts in an unlisted member is taken to stay there.
  void ForEachFactAt(const Known& address, std::uint64_t bytes,
                     llvm::function_ref<void(std::uint32_t, Fact)> visit) const;
  /// Calls `visit` for each node that such an address may be in.
  void ForEachNodeAt(const Known& address, llvm::function_ref<void(std::uint32_t)> visit) const;
  /// Returns the run of known bytes that starts at `offset`, cut to `most` bytes.
  [[nodiscard]] std::string BytesAt(std::uint32_t node, std::int64_t offset, std::uint64_t most) const;
  /// Returns the address that a `kPointer` fact of the node `from` holds.
  [[nodiscard]] Known TargetOf(std::uint32_t from, Fact pointer) const;
  /// Says whether a profile has shown that no path which runs reads these bytes. It knows nothing of unlisted members.
  [[nodiscard]] bool IsCold(std::uint32_t node, std::int64_t offset, std::uint64_t bytes) const;
  [[nodiscard]] bool has_profile() const { return !hot_cells_.empty(); }
  [[nodiscard]] std::string MemberName(std::uint32_t node, std::int64_t offset) const;

 private:
  void Add(unsigned argument, std::span<const std::uint64_t> words, const hotforge::detail::GraphNotes* notes);

  std::vector<Graph> graphs_;
  std::vector<Node> nodes_;
  std::set<std::pair<std::uint32_t, std::int64_t>> hot_cells_;
  std::size_t size_ = 0;
  std::uint32_t types_ = 0;
};

}  // namespace hotforge::cpu::detail::specializer

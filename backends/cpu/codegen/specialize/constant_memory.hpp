#pragma once

#include <llvm/ADT/ArrayRef.h>

#include <cstdint>
#include <hotforge/detail/graph/graph_facts.hpp>
#include <hotforge/detail/graph/graph_notes.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace hotforge::cpu::detail::specializer {

using hotforge::detail::Fact;
using hotforge::detail::FactKind;

/// The facts of all of one call's graphs, arranged for lookup. Their nodes are numbered together. It never changes once
/// the graphs have been added, and their words and notes must outlive it.
class ConstantMemory {
 public:
  /// Says how code finds a node: by loading the pointer at `offset` in `parent`, which is `inside` bytes past its
  /// start.
  struct Path {
    std::uint32_t parent;
    std::int64_t offset;
    std::int64_t inside;
  };

  /// One node of a graph.
  struct Node {
    std::uint32_t graph;
    bool may_be_null;
    std::optional<Path> path{};  // A root has none, and neither has a node that code cannot reach.
    std::vector<Fact> facts{};   // They are in the order of their offsets.
  };

  /// Adds the graph of the adapter's argument at that position. Its addresses must have been replaced by ranks.
  void AddGraph(unsigned argument, std::span<const std::uint64_t> words, const hotforge::detail::GraphNotes& notes);

  /// One graph, and where its first node is among all of them.
  struct Graph {
    unsigned argument;
    std::uint32_t first_node;
    const hotforge::detail::GraphNotes* notes;
  };

  [[nodiscard]] llvm::ArrayRef<Graph> graphs() const { return graphs_; }
  [[nodiscard]] const Node& node(std::uint32_t number) const { return nodes_[number]; }
  [[nodiscard]] bool CanBeFound(std::uint32_t number) const {
    return nodes_[number].path || graphs_[nodes_[number].graph].first_node == number;
  }
  /// Counts the facts, with one more for each word of an array.
  [[nodiscard]] std::size_t size() const { return size_; }

  /// Returns the facts that are about any of these bytes of a node.
  [[nodiscard]] llvm::ArrayRef<Fact> Overlapping(std::uint32_t node, std::int64_t offset, std::uint64_t bytes) const;
  /// Returns the known bytes from an offset up to the first that is not known, and at most `most` of them.
  [[nodiscard]] std::string BytesAt(std::uint32_t node, std::int64_t offset, std::uint64_t most) const;
  /// Returns the node that a `kPointer` fact of the node `from` leads to.
  [[nodiscard]] std::uint32_t TargetOf(std::uint32_t from, Fact pointer) const;
  [[nodiscard]] std::string MemberName(std::uint32_t node, std::int64_t offset) const;

 private:
  std::vector<Graph> graphs_;
  std::vector<Node> nodes_;
  std::size_t size_ = 0;
};

}  // namespace hotforge::cpu::detail::specializer

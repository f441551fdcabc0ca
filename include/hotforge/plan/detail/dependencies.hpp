#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <algorithm>
#include <cstddef>
#include <hotforge/plan/detail/access_history.hpp>
#include <hotforge/plan/detail/graph.hpp>
#include <hotforge/plan/detail/lists.hpp>
#include <string>
#include <vector>

namespace hotforge::plan::detail {

/// Returns whether `result` has contents before any step runs. It does if it is the same argument as a parameter that
/// is at least as large.
inline bool StartsWritten(const Graph& graph, const Graph::Storage& result) {
  if (!result.aliased_parameter) return false;
  const Graph::Storage& parameter = graph.storages()[*result.aliased_parameter];
  return parameter.position == result.position && parameter.buffer.bytes >= result.buffer.bytes;
}

/// Fails if no step writes a result that needs to be written. A write to any part of the result is enough.
inline absl::Status CheckResults(const Graph& graph) {
  std::vector<bool> written(graph.storages().size());
  for (const Graph::Node& node : graph.nodes()) {
    for (const Use& use : node.uses) written[use.buffer] = written[use.buffer] || use.writes;
  }
  for (std::size_t i = 0; i < written.size(); ++i) {
    const Graph::Storage& storage = graph.storages()[i];
    if (storage.buffer.role != Role::kResult || written[i] || storage.buffer.bytes == 0 ||
        StartsWritten(graph, storage))
      continue;
    return absl::InvalidArgumentError(std::string("no step writes the result ").append(graph.NameOfBuffer(i)));
  }
  return absl::OkStatus();
}

/// Returns whether a copy's source and destination can overlap, which is undefined on a device. Two ranges with the
/// same start do not count, because such a copy is skipped at run time.
inline bool CopyOverlaps(const Graph& graph, const Graph::Node& copy) {
  const Use& to = copy.operands[0];
  const Use& from = copy.operands[1];
  const bool shared = to.buffer == from.buffer || graph.storages()[to.buffer].aliased_parameter == from.buffer;
  return shared && to.Overlaps(from) && to.begin != from.begin;
}

/// Lists, for each node, the nodes that must run before it. Steps that touch the same bytes keep their declared order
/// unless both only read, and `Builder::Order` adds more. Fails on an overlapping copy or a read of unwritten bytes.
/// `AccessHistory` explains `max_tracked`.
inline absl::StatusOr<Lists> FindDependencies(const Graph& graph, std::ptrdiff_t max_tracked) {
  const auto& storages = graph.storages();
  const auto& nodes = graph.nodes();
  std::vector<AccessHistory> histories;
  histories.reserve(storages.size());
  Lists aliases(storages.size());
  for (const Graph::Storage& storage : storages) {
    if (storage.aliased_parameter) aliases[*storage.aliased_parameter].push_back(histories.size());
    histories.emplace_back(StartsWritten(graph, storage), max_tracked);
  }
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const Use& use : nodes[i].uses) {
      for (const std::size_t result : aliases[use.buffer]) histories[result].RecordEarlyRead(i, use);
    }
  }

  Lists earlier(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (nodes[i].kind == Kind::kCopy && CopyOverlaps(graph, nodes[i])) {
      return absl::InvalidArgumentError(graph.NameOfStep(i) + ": it copies between ranges that can overlap");
    }
    // Record the reads first, so that a step's own write cannot hide that it reads unwritten bytes.
    for (const bool reading : {true, false}) {
      for (const Use& use : nodes[i].uses) {
        if (use.reads != reading || storages[use.buffer].buffer.role == Role::kParameter) continue;
        if (histories[use.buffer].Record(i, use, earlier[i])) continue;
        return absl::InvalidArgumentError(graph.NameOfStep(i) + ": it reads bytes of " +
                                          graph.NameOfBuffer(use.buffer) + " before any step writes them");
      }
    }
    std::erase(earlier[i], i);
  }
  for (const auto& [first, second] : graph.orders()) earlier[second].push_back(first);
  return earlier;
}

}  // namespace hotforge::plan::detail

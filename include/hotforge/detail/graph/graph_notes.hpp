#pragma once

#include <cstddef>
#include <cstdint>
#include <hotforge/detail/graph/graph_facts.hpp>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace hotforge::detail {

/// Names the nodes of a recorded graph, for messages. It is no part of the key, and is a plain value.
struct GraphNotes {
  std::vector<std::string> type_names;
  std::vector<std::uint32_t> type_of_node;
  std::vector<std::uint32_t> element_bytes;  // It is 0 for a node that is no array.

  /// C++ gives no way to learn a member's own name.
  [[nodiscard]] std::string MemberName(std::size_t node, std::int64_t offset) const {
    if (element_bytes[node] != 0) offset %= element_bytes[node];
    return "the member at offset " + std::to_string(offset) + " of " + type_names[type_of_node[node]];
  }
};

/// Replaces the address of each function and vtable by its rank in the order of first use, so that the facts are the
/// same in every process. `ranks` has the addresses that have been met so far.
inline void RankAddresses(std::span<std::uint64_t> words, std::map<std::uint64_t, std::uint64_t>& ranks) {
  ForEachFact(words, [&](std::size_t /*node*/, Fact fact) {
    if (!fact.is_address()) return;
    words[static_cast<std::size_t>(fact.begin() - words.data()) + 1] =
        ranks.try_emplace(fact.value(), ranks.size()).first->second;
  });
}

}  // namespace hotforge::detail

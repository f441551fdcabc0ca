#pragma once

#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <hotforge/detail/graph/graph_facts.hpp>
#include <hotforge/detail/graph/graph_notes.hpp>
#include <hotforge/detail/graph/graph_walk.hpp>
#include <hotforge/detail/host/memory_reader.hpp>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace hotforge::detail {

/// Holds the places and the bytes of a graph's listed members before a call, to see afterwards whether the call changed
/// one. The call may free the graph, so `FindChange` runs no user code, and reads nothing directly. One thread may use
/// it at a time.
class GraphSnapshot {
 public:
  /// Takes the results of a walk that has just ended. The nodes before `first_node` are left out.
  GraphSnapshot(std::span<const std::uint64_t> words, std::span<const GraphWalk::Node> nodes, std::size_t first_node,
                GraphNotes notes)
      : notes_(std::move(notes)) {
    ForEachFact(words, [&](std::size_t node, Fact fact) {
      if (node < first_node || fact.kind() == FactKind::kNode || fact.offset() == Fact::kNoPlace) return;
      for (std::size_t done = 0; done < fact.size(); done += MemoryReader::kMostBytes) {
        const std::int64_t offset = fact.offset() + static_cast<std::int64_t>(done);
        const std::size_t size = std::min(fact.size() - done, MemoryReader::kMostBytes);
        pieces_.push_back({const_cast<char*>(nodes[node].address) + offset, size});
        members_.push_back({node, offset});
        bytes_.append(nodes[node].address + offset, size);
      }
    });
  }

  /// Names the first member whose bytes differ now.
  [[nodiscard]] std::optional<std::string> FindChange() const {
    const MemoryReader reader;
    std::array<char, MemoryReader::kMostBytes> buffer{};
    const char* before = bytes_.data();
    for (std::size_t first = 0, end = 0; first < pieces_.size(); first = end) {
      std::size_t size = 0;
      while (end < pieces_.size() && end - first < MemoryReader::kMostPieces &&
             size + pieces_[end].iov_len <= buffer.size()) {
        size += pieces_[end++].iov_len;
      }
      const std::span<const char> now = reader.Read(std::span(pieces_).subspan(first, end - first), buffer);
      auto same = static_cast<std::size_t>(std::mismatch(now.begin(), now.end(), before).first - now.begin());
      if (same < now.size()) {
        while (same >= pieces_[first].iov_len) same -= pieces_[first++].iov_len;
        return notes_.MemberName(members_[first].node, members_[first].offset);
      }
      before += size;
    }
    return std::nullopt;
  }

 private:
  /// Says which member one of `pieces_` is.
  struct Member {
    std::size_t node;
    std::int64_t offset;
  };

  GraphNotes notes_;
  std::vector<iovec> pieces_;
  std::vector<Member> members_;
  std::string bytes_;
};

}  // namespace hotforge::detail

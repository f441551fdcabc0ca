#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <hotforge/detail/graph/graph_facts.hpp>
#include <hotforge/detail/graph/graph_notes.hpp>
#include <hotforge/detail/key/key_format.hpp>
#include <hotforge/detail/key/key_printer.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace hotforge::detail {

/// Keeps the first facts of a graph, to say which member differs in another. It is a plain value.
class GraphOutline {
 public:
  GraphOutline(std::span<const Word> words, GraphNotes notes) : notes_(std::move(notes)) {
    ForEachFact(words, [this](std::size_t /*node*/, Fact fact) {
      full_ = full_ || words_.size() + static_cast<std::size_t>(fact.end() - fact.begin()) > kMostWords;
      if (!full_) words_.insert(words_.end(), fact.begin(), fact.end());
    });
    notes_.type_of_node.resize(std::min(notes_.type_of_node.size(), kMostWords));
  }

  /// Describes the first difference, and counts the facts that differ. It returns nothing if it sees none.
  [[nodiscard]] std::optional<std::pair<std::string, std::size_t>> Compare(const GraphOutline& later) const {
    std::string first;
    std::size_t count = 0;
    const Word* other = later.words_.data();
    ForEachFact(words_, [&](std::size_t node, Fact fact) {
      if (other == later.words_.data() + later.words_.size()) return;
      const Fact now(std::exchange(other, Fact(other).end()));
      if (std::equal(fact.begin(), fact.end(), now.begin(), now.end()) || count++ > 0) return;
      first = "node " + std::to_string(node) + ", " + Describe(node, fact, now, later);
    });
    return count > 0 ? std::optional(std::pair(first, count)) : std::nullopt;
  }

 private:
  static constexpr std::size_t kMostWords = 16'384;

  [[nodiscard]] std::string Describe(std::size_t node, Fact was, Fact now, const GraphOutline& later) const {
    const std::string& type = notes_.type_names[notes_.type_of_node[node]];
    if (was.kind() == FactKind::kVtable && now.kind() == FactKind::kVtable) {
      return "its type: " + type + " -> " + later.notes_.type_names[later.notes_.type_of_node[node]];
    }
    if (was.kind() == FactKind::kNode && now.kind() == FactKind::kNode) {
      return "its count of " + type + ": " + std::to_string(was.value()) + " -> " + std::to_string(now.value());
    }
    if (was.kind() == FactKind::kNode || now.kind() == FactKind::kNode || was.offset() != now.offset()) {
      return "which members of " + type + " are listed";
    }
    return notes_.MemberName(node, was.offset()) + ": " + ValueOf(was) + " -> " +
           (ValueOf(was) == ValueOf(now) ? "other " : "") + ValueOf(now);
  }

  static std::string ValueOf(Fact fact) {
    if (fact.kind() == FactKind::kBytes) return "contents";
    if (fact.is_address()) return "code";
    if (fact.is_data()) return NumberOf(fact);
    const Word offset = fact.value() & UINT32_MAX;
    return "node " + std::to_string(fact.value() >> 32) + (offset != 0 ? " + " + std::to_string(offset) : "");
  }

  /// A fact has no type. But few integers have the bits of a floating-point number of ordinary size.
  static std::string NumberOf(Fact fact) {
    std::string integer = std::to_string(static_cast<std::int64_t>(fact.value()));
    const bool is_wide = fact.kind() == FactKind::kNumber8;
    const double size = std::abs(is_wide ? std::bit_cast<double>(fact.value())
                                         : std::bit_cast<float>(static_cast<std::uint32_t>(fact.value())));
    if (!(size > 1e-12 && size < 1e12)) return integer;
    const std::array words{Header{NodeKind::kScalar, is_wide ? ElementType::kF64 : ElementType::kF32, 1}.Pack(),
                           fact.value()};
    return is_wide ? "f64 " + KeyPrinter::Print(words) : integer + " (f32 " + KeyPrinter::Print(words) + ')';
  }

  std::vector<Word> words_;
  GraphNotes notes_;
  bool full_ = false;
};

}  // namespace hotforge::detail

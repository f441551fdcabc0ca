#pragma once

#include <cstddef>
#include <cstdint>
#include <hotforge/detail/base/language.hpp>
#include <span>

// A graph of objects is described by a list of facts. The nodes are numbered in the order in which the walk meets them,
// and each node's facts follow a `kNode`. No fact holds the address of a node, so equal graphs have equal facts.
namespace hotforge::detail {

/// Each comment says what a fact of that kind has as its value. The numbers are stored in records, so they never
/// change.
enum class FactKind : std::uint8_t {
  kNode = 0,      // The number of objects in the next node. One with none may be at any address, or null.
  kNumber1 = 1,   // A number of that many bytes. A null pointer is the number 0.
  kNumber2 = 2,   //
  kBytes = 3,     // The number of bytes that follow, padded with zeros to whole words.
  kNumber4 = 4,   //
  kPointer = 5,   // A node's number in the upper half, and an offset into that node in the lower.
  kFunction = 6,  // The address of a function or a label. In a store, its rank among the graph's addresses instead.
  kVtable = 7,    // The address that a polymorphic object starts with. In a store, likewise.
  kNumber8 = 8,
  kPlace = 9,  // The address of the node itself, which is read-only. In a store, likewise a rank.
};

/// One fact about the bytes at an offset from the start of a node. It takes two words, and then any bytes. It is a view
/// of those words, which must outlive it.
class Fact {
 public:
  /// No object has this offset. A fact with it is in the key, but says nothing about memory.
  static constexpr std::ptrdiff_t kNoPlace = -(std::ptrdiff_t{1} << 50);

  explicit Fact(const std::uint64_t* at) : at_(at) {}

  static constexpr std::uint64_t Head(FactKind kind, std::ptrdiff_t offset) {
    return static_cast<std::uint64_t>(kind) | static_cast<std::uint64_t>(offset) << 8;
  }

  [[nodiscard]] FactKind kind() const { return static_cast<FactKind>(at_[0] & 0xFF); }
  [[nodiscard]] std::int64_t offset() const { return static_cast<std::int64_t>(at_[0]) >> 8; }
  [[nodiscard]] std::uint64_t value() const { return at_[1]; }
  /// These two give the node that a `kPointer` leads to, and the offset into it.
  [[nodiscard]] std::uint32_t target() const { return static_cast<std::uint32_t>(value() >> 32); }
  [[nodiscard]] std::uint32_t inside() const { return static_cast<std::uint32_t>(value()); }
  [[nodiscard]] bool is_address() const {
    return kind() == FactKind::kFunction || kind() == FactKind::kVtable || kind() == FactKind::kPlace;
  }
  [[nodiscard]] bool is_data() const {
    return kind() != FactKind::kNode && kind() != FactKind::kPointer && !is_address();
  }

  /// Returns how many of the node's bytes the fact is about.
  [[nodiscard]] std::size_t size() const {
    if (kind() == FactKind::kBytes) return value();
    return is_data() ? static_cast<std::size_t>(kind()) : sizeof(void*);
  }
  /// Returns those bytes, for a fact that `is_data`.
  [[nodiscard]] const char* data() const {
    return reinterpret_cast<const char*>(at_ + (kind() == FactKind::kBytes ? 2 : 1));
  }

  [[nodiscard]] const std::uint64_t* begin() const { return at_; }
  [[nodiscard]] const std::uint64_t* end() const {
    return at_ + 2 + (kind() == FactKind::kBytes ? (value() + 7) / 8 : 0);
  }

 private:
  const std::uint64_t* at_;
};

/// Calls `visit(node, fact)` for each fact, the `kNode` ones included.
template <class Visit>
  requires requires(Visit visit, Fact fact) { visit(std::size_t{}, fact); }
void ForEachFact(std::span<const std::uint64_t> words, const Visit& visit) {
  std::size_t nodes = 0;
  for (const std::uint64_t* at = words.data(); at < words.data() + words.size(); at = Fact(at).end()) {
    if (Fact(at).kind() == FactKind::kNode) ++nodes;
    visit(nodes - 1, Fact(at));
  }
}

}  // namespace hotforge::detail

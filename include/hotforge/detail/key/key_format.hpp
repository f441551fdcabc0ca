#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <hotforge/argument.hpp>
#include <hotforge/element_type.hpp>
#include <span>
#include <type_traits>

// A key is a sequence of 64-bit words that describes itself: each value is a header, then what the header's kind
// calls for. No key is a prefix of another, so a comparison that stops at the first difference stays in bounds.
namespace hotforge::detail {

static_assert(std::endian::native == std::endian::little, "keys assume a little-endian machine");

using Word = std::uint64_t;

template <Scalar T>
[[gnu::always_inline]] inline Word BitsOf(T value) {
  Word bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  return bits;
}

/// A Mask has a bit for each position of a parameter, which is set if widening leaves that position to run time. A
/// constant has one position, and a shape has one for each extent and stride. A pattern is one Mask for each parameter.
using Mask = std::uint64_t;
inline constexpr std::size_t kMaskBits = 64;

/// Each comment says what follows a header of that kind. The numbers are stored in records, so they never change.
enum class NodeKind : std::uint8_t {
  kScalar = 1,    // One number, padded with zeros to whole words.
  kText = 2,      // `count` bytes, padded with zeros to whole words.
  kElements = 3,  // `count` elements, padded likewise.
  kShape = 4,     // `count` extents.
  kList = 5,      // `count` values of one C++ type.
  kGroup = 6,     // `count` members.
  kChoice = 7,    // The value of alternative `count - 1`; nothing if `count` is 0.
  kArgument = 8,  // `count` is the Binding: nothing, a shape, or a shape and elements.
  kEnd = 9,       // Nothing. It closes what a user's ParamTraits wrote.
  kUnknown = 10,  // Nothing. It replaces a constant that is left to run time, as -1 replaces an extent.
  kGraph = 11,    // `count` words of the facts in graph_facts.hpp.
  kStrides = 12,  // `count` strides, each as `WordOfStride` gives it. They follow a shape.
  kStable = 13,   // The number of a Form. A record has the facts of the form in its place.
};

/// Widening sets all bits of what it leaves to run time. The top bit is flipped, so that this stands for the largest
/// stride and not for the common -1. Code for either reads the stride from its caller.
constexpr Word WordOfStride(std::int64_t stride) {
  return static_cast<Word>(stride) ^ Word { 1 } << 63;
}
constexpr std::int64_t StrideOfWord(Word word) { return static_cast<std::int64_t>(word ^ Word{1} << 63); }
inline constexpr std::int64_t kStrideOfAllBits = StrideOfWord(~Word{0});

/// The first word of each value in a key.
struct Header {
  NodeKind kind;
  ElementType type = ElementType::kOpaque;
  std::size_t count = 0;

  [[nodiscard]] constexpr Word Pack() const {
    return static_cast<Word>(kind) | static_cast<Word>(type) << 8 | Word{count} << 16;
  }
  static constexpr Header Unpack(Word word) {
    return {static_cast<NodeKind>(word & 0xFF), static_cast<ElementType>(word >> 8 & 0xFF), word >> 16};
  }
};

constexpr std::size_t WordsFor(std::size_t bytes) { return bytes / sizeof(Word) + (bytes % sizeof(Word) != 0 ? 1 : 0); }

/// A read-only view of one value inside a recorded key, which must outlive it.
class Node {
 public:
  explicit Node(const Word* at) : at_(at), header_(Header::Unpack(*at)) {}

  [[nodiscard]] const Word* begin() const { return at_; }
  [[nodiscard]] NodeKind kind() const { return header_.kind; }
  [[nodiscard]] ElementType type() const { return header_.type; }
  [[nodiscard]] std::size_t count() const { return header_.count; }

  /// Returns where the payload, or the first child, begins.
  [[nodiscard]] const Word* body() const { return at_ + 1; }

  template <class T>
    requires std::is_trivially_copyable_v<T> && (alignof(T) <= alignof(Word))
  [[nodiscard]] std::span<const T> Payload() const {
    return {reinterpret_cast<const T*>(body()), count()};
  }

  [[nodiscard]] std::size_t children() const {
    if (kind() == NodeKind::kChoice) return std::min<std::size_t>(count(), 1);
    return kind() == NodeKind::kList || kind() == NodeKind::kGroup || kind() == NodeKind::kArgument ? count() : 0;
  }

  [[nodiscard]] const Word* end() const {
    const Word* next = body() + PayloadWords();
    for (std::size_t i = 0; i < children(); ++i) next = Node(next).end();
    return next;
  }

 private:
  [[nodiscard]] std::size_t PayloadWords() const {
    switch (kind()) {
      case NodeKind::kText: return WordsFor(count());
      case NodeKind::kScalar:
      case NodeKind::kElements: return WordsFor(count() * SizeOf(type()));
      case NodeKind::kShape:
      case NodeKind::kStrides:
      case NodeKind::kStable:
      case NodeKind::kGraph: return count();
      default: return 0;
    }
  }

  const Word* at_;
  Header header_;
};

}  // namespace hotforge::detail

#pragma once

#include <absl/numeric/int128.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <hotforge/detail/base/text.hpp>
#include <hotforge/detail/graph/graph_facts.hpp>
#include <hotforge/detail/key/key_format.hpp>
#include <span>
#include <string>
#include <string_view>

namespace hotforge::detail {

/// Prints the values of a recorded key for messages, and cuts long ones short. Any thread may call `Print`.
class KeyPrinter {
 public:
  /// Prints one parameter's words, or `_` if it has none.
  static std::string Print(std::span<const Word> words) {
    if (words.empty()) return "_";
    KeyPrinter printer;
    std::size_t count = 0;
    const Word* const end = words.data() + words.size();
    for (const Word* at = words.data(); at != end && Node(at).kind() != NodeKind::kEnd; at = Node(at).end()) ++count;
    if (count == 1) {
      printer.PrintNode(Node(words.data()));
    } else if (count == 2 && Node(Node(words.data()).end()).kind() == NodeKind::kStrides) {
      printer.PrintNode(Node(words.data()));
      printer.PrintNode(Node(Node(words.data()).end()));
    } else {
      printer.PrintNodes('<', words.data(), count, '>');
    }
    return printer.out_;
  }

 private:
  static constexpr std::size_t kMostElements = 8;
  static constexpr std::size_t kMostTextBytes = 48;
  static constexpr std::size_t kMostCharacters = 160;

  void PrintNode(Node node) {
    switch (node.kind()) {
      case NodeKind::kScalar: return PrintNumber(node.type(), node.body());
      case NodeKind::kText: return PrintText(node);
      case NodeKind::kElements: out_ += NameOf(node.type()); return PrintElements(node);
      case NodeKind::kShape: return PrintShape(node);
      case NodeKind::kStrides: return PrintStrides(node);
      case NodeKind::kList: return PrintNodes('[', node.body(), node.count(), ']');
      case NodeKind::kGroup: return PrintNodes('{', node.body(), node.count(), '}');
      case NodeKind::kChoice: return PrintChoice(node);
      case NodeKind::kArgument: return PrintArgument(node);
      case NodeKind::kGraph: return PrintGraph(node);
      case NodeKind::kStable: return PrintStable(node);
      case NodeKind::kUnknown: out_ += '?'; return;
      case NodeKind::kEnd: return;
    }
  }

  void PrintNodes(char open, const Word* next, std::size_t count, char close) {
    out_ += open;
    for (std::size_t i = 0; i < count; ++i, next = Node(next).end()) {
      if (!Separate(i, count, out_.size() < kMostCharacters)) break;
      PrintNode(Node(next));
    }
    out_ += close;
  }

  void PrintElements(Node node) {
    const auto* bytes = reinterpret_cast<const std::byte*>(node.body());
    out_ += '{';
    for (std::size_t i = 0; i < node.count() && Separate(i, node.count(), i < kMostElements); ++i) {
      PrintNumber(node.type(), bytes + i * SizeOf(node.type()));
    }
    out_ += '}';
  }

  bool Separate(std::size_t index, std::size_t count, bool has_room) {
    if (index > 0) out_ += ", ";
    if (!has_room) out_ += "... " + std::to_string(count) + " in all";
    return has_room;
  }

  void PrintText(Node node) {
    const std::string_view text(node.Payload<char>().data(), node.count());
    out_ += Quoted(text.substr(0, kMostTextBytes));
    if (text.size() > kMostTextBytes) out_ += "... " + std::to_string(text.size()) + " bytes";
  }

  void PrintShape(Node node) {
    out_ += NameOf(node.type());
    out_ += '[';
    for (const std::int64_t extent : node.Payload<std::int64_t>()) {
      if (out_.back() != '[') out_ += ',';
      if (out_.size() > 2 * kMostCharacters) {
        out_ += "...";
        break;
      }
      out_ += extent < 0 ? "?" : std::to_string(extent);
    }
    out_ += ']';
  }

  void PrintStrides(Node node) {
    out_ += " strides[";
    for (const Word word : node.Payload<Word>()) {
      if (out_.back() != '[') out_ += ',';
      out_ += StrideOfWord(word) == kStrideOfAllBits ? "?" : std::to_string(StrideOfWord(word));
    }
    out_ += ']';
  }

  /// The digest tells most graphs of one size apart. It leaves out addresses, which differ between processes.
  void PrintStable(Node node) {
    out_ += "stable(#";
    PrintChars(*node.body(), 16);
    out_ += ')';
  }

  void PrintGraph(Node node) {
    std::size_t nodes = 0;
    Word digest = 0;
    ForEachFact(node.Payload<Word>(), [&](std::size_t number, Fact fact) {
      nodes = number + 1;
      for (const Word word : std::span(fact.begin(), fact.is_address() ? fact.begin() + 1 : fact.end())) {
        digest = std::rotl((digest ^ word) * 0x9E3779B97F4A7C15, 23);
      }
    });
    out_ += "graph(" + std::to_string(nodes) + (nodes == 1 ? " node, #" : " nodes, #");
    PrintChars(digest >> 40, 16);
    out_ += ')';
  }

  void PrintChoice(Node node) {
    if (node.count() == 0) {
      out_ += "none";
      return;
    }
    if (node.count() > 1) out_ += '#' + std::to_string(node.count() - 1) + ':';
    PrintNode(Node(node.body()));
  }

  void PrintArgument(Node node) {
    if (node.children() == 0) {
      out_ += NameOf(node.type());
      return;
    }
    const Node shape(node.body());
    if (node.children() == 2 && shape.count() == 0) {
      out_ += NameOf(node.type());
    } else {
      PrintShape(shape);
    }
    if (node.children() == 2) PrintElements(Node(shape.end()));
  }

  void PrintNumber(ElementType type, const void* bytes) {
    const std::size_t size = std::min(SizeOf(type), sizeof(Word));
    const std::size_t unused_bits = 8 * (sizeof(Word) - size);
    Word bits = 0;
    std::memcpy(&bits, bytes, size);
    if (type == ElementType::kBool) {
      out_ += bits != 0 ? "true" : "false";
    } else if (type <= ElementType::kI64) {
      PrintChars(static_cast<std::int64_t>(bits << unused_bits) >> unused_bits);
    } else if (type <= ElementType::kU64) {
      PrintChars(bits);
    } else if (type == ElementType::kF32) {
      PrintChars(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
    } else if (type == ElementType::kF64) {
      PrintChars(std::bit_cast<double>(bits));
    } else if (type == ElementType::kF16) {
      PrintChars(WidenHalf(bits));
    } else if (type == ElementType::kI128 || type == ElementType::kU128) {
      Word high = 0;
      std::memcpy(&high, static_cast<const std::byte*>(bytes) + sizeof high, sizeof high);
      Print128(absl::MakeUint128(high, bits), type == ElementType::kI128);
    } else if (type == ElementType::kC64 || type == ElementType::kC128) {
      const ElementType part = type == ElementType::kC64 ? ElementType::kF32 : ElementType::kF64;
      PrintNumber(part, bytes);
      const std::size_t imaginary = out_.size();
      PrintNumber(part, static_cast<const std::byte*>(bytes) + SizeOf(part));
      if (out_[imaginary] != '-') out_.insert(imaginary, 1, '+');
      out_ += 'i';
    } else {
      out_ += "0x";
      PrintChars(bits, 16);
    }
  }

  /// It works from the bits, since not every compiler has the type.
  static float WidenHalf(Word bits) {
    const auto exponent = static_cast<int>(bits >> 10 & 31);
    const auto fraction = static_cast<float>(bits & 1023);
    float size = std::ldexp(exponent == 0 ? 2 * fraction : 1024 + fraction, exponent - 25);
    if (exponent == 31) size = fraction == 0 ? INFINITY : NAN;
    return bits >> 15 != 0 ? -size : size;
  }

  /// Abseil's own printing would need one more of its libraries.
  void Print128(absl::uint128 bits, bool is_signed) {
    __extension__ auto size = static_cast<unsigned __int128>(bits);
    if (is_signed && size >> 127 != 0) out_ += '-', size = -size;
    const std::size_t start = out_.size();
    do {
      out_.insert(start, 1, static_cast<char>('0' + size % 10));
    } while ((size /= 10) != 0);
  }

  void PrintChars(Scalar auto value, std::same_as<int> auto... base) {
    std::array<char, 32> digits{};
    out_.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value, base...).ptr);
  }

  std::string out_;
};

}  // namespace hotforge::detail

#pragma once

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <hotforge/argument.hpp>
#include <hotforge/detail/key/graph_kinds.hpp>
#include <hotforge/detail/key/key_format.hpp>
#include <hotforge/detail/key/sinks.hpp>
#include <hotforge/detail/key/value_kinds.hpp>
#include <hotforge/detail/key/walked_graph.hpp>
#include <span>
#include <variant>

namespace hotforge::detail {

/// Turns values into the words of a key, and passes them to a sink. It is the `sink` that `ParamTraits::Encode` gets,
/// and a local variable of one call.
///
/// With `kFixedLayout`, the C++ type alone decides which values are written, so lookups can skip their headers. A
/// user's `Encode` may branch, so its headers are always hashed and compared.
template <WordSink Sink, bool kFixedLayout>
class Encoder {
 public:
  explicit Encoder(Sink& sink) : sink_(sink) {}

  template <class T>
    requires(ExplainConstant<T>())
  [[gnu::always_inline]] void Value(const T& value) {
    if constexpr (!kFixedLayout) {
      if (!sink_.TakeRoom(Number<T> ? WordsFor(sizeof(T)) : 0, sizeof(Word))) return;
    }
    if constexpr (GraphRoot<T>) {
      Graph(WalkedGraph(value, sink_.room()));
    } else if constexpr (Keyable<T>) {
      Write(value);
    }
  }

  /// Writes a value that lookups pass over, so that they find any candidate of a signature.
  template <Scalar T>
  [[gnu::always_inline]] void TunedValue(T value) {
    OpenFixed({NodeKind::kScalar, ElementTypeOf<T>(), 1});
    sink_.AddImplied(BitsOf(value));
  }

  /// Leaves room for the number of the object's Form, which only a cache can tell.
  [[gnu::always_inline]] void StableObject() {
    OpenFixed({NodeKind::kStable, ElementType::kOpaque, 1});
    sink_.AddImplied(0);
  }

  void Graph(const WalkedGraph& graph) {
    switch (graph.fault()) {
      case WalkFault::kTooLarge: return sink_.Refuse(KeyFault::kTooLarge);
      case WalkFault::kNotAMember: return sink_.Refuse(KeyFault::kNotAMember);
      case WalkFault::kNoContents: return sink_.Refuse(KeyFault::kNoContents);
      case WalkFault::kNone: break;
    }
    Open({NodeKind::kGraph, ElementType::kOpaque, graph.words().size()});
    if (sink_.TakeRoom(graph.words().size(), sizeof(Word))) sink_.AddGraph(graph);
  }

  /// Writes a shape. Widening may leave its extents to run time, unless it is the shape of a constant.
  template <bool kOfConstant = false, std::size_t Rank>
  [[gnu::always_inline]] void Shape(ElementType type, std::span<const std::int64_t, Rank> extents) {
    if constexpr (Rank == std::dynamic_extent) {
      if (!sink_.TakeRoom(extents.size(), sizeof(Word))) return;
      Open({NodeKind::kShape, type, extents.size()});
    } else {
      OpenFixed({NodeKind::kShape, type, Rank});
    }
    std::int64_t signs = 0;
    const std::size_t rank = extents.size();
    // With iterators, g++ does not see how often the loop runs, and works out the hash's weights at run time.
#pragma GCC unroll 8
    for (std::size_t axis = 0; axis < rank; ++axis) {
      signs |= extents[axis];
      kOfConstant ? sink_.Add(static_cast<Word>(extents[axis])) : sink_.AddExtent(static_cast<Word>(extents[axis]));
    }
    if (signs < 0) sink_.Refuse(KeyFault::kNegativeExtent);
  }

  /// Writes the strides that go with the shape before them. Widening may leave them to run time too.
  template <std::size_t Rank>
  [[gnu::always_inline]] void Strides(std::span<const std::int64_t, Rank> strides) {
    OpenFixed({NodeKind::kStrides, ElementType::kOpaque, Rank});
#pragma GCC unroll 8
    for (std::size_t axis = 0; axis < Rank; ++axis) sink_.AddExtent(WordOfStride(strides[axis]));
  }

  void Arguments(std::span<const Argument> arguments) {
    if (!OpenList(arguments.size())) return;
    for (const Argument& argument : arguments) {
      Open({NodeKind::kArgument, argument.type(), static_cast<std::size_t>(argument.binding())});
      if (argument.binding() == Binding::kRuntime) continue;
      if (argument.binding() == Binding::kShaped) {
        Shape(argument.type(), argument.extents());
        continue;
      }
      Shape</*kOfConstant=*/true>(argument.type(), argument.extents());
      if (SizeOf(argument.type()) == 0 || (argument.data() == nullptr && argument.size() != 0)) {
        return sink_.Refuse(KeyFault::kNoContents);
      }
      WritePacked({NodeKind::kElements, argument.type(), argument.size()}, argument.data());
    }
  }

 private:
  [[gnu::always_inline]] void Open(Header header) { sink_.Add(header.Pack()); }

  [[gnu::always_inline]] void OpenFixed(Header header) {
    if constexpr (kFixedLayout) {
      sink_.AddImplied(header.Pack());
    } else {
      Open(header);
    }
  }

  bool OpenList(std::size_t count) {
    Open({NodeKind::kList, ElementType::kOpaque, count});
    return sink_.TakeRoom(count, sizeof(Word));
  }

  void WritePacked(Header header, const void* data) {
    Open(header);
    if (!sink_.TakeRoom(header.count, SizeOf(header.type))) return;
    sink_.AddBytes(static_cast<const std::byte*>(data), header.count * SizeOf(header.type));
  }

  template <Number T>
  [[gnu::always_inline]] void Write(T value) {
    OpenFixed({NodeKind::kScalar, ElementTypeOf<T>(), 1});
    std::array<Word, WordsFor(sizeof(T))> words{};
    std::memcpy(words.data(), &value, sizeof value);
    sink_.Add(words.front());
    if constexpr (sizeof(T) > sizeof(Word)) sink_.Add(words.back());
  }

  template <Text T>
  void Write(const T& text) {
    WritePacked({NodeKind::kText, ElementType::kU8, text.size()}, text.data());
  }

  template <Sequence T>
  void Write(const T& values) {
    if constexpr (PackedSequence<T>) {
      WritePacked({NodeKind::kElements, ElementTypeOf<ElementOf<T>>(), std::size(values)}, std::data(values));
    } else if (OpenList(std::size(values))) {
      for (const auto& value : values) Value(value);
    }
  }

  template <MemberWise T>
  void Write(const T& record) {
    OpenFixed({NodeKind::kGroup, ElementType::kOpaque, MemberCount<T>()});
    ForEachMember(record, [this](const auto& member) { this->Value(member); });
  }

  template <Optional T>
  void Write(const T& optional) {
    Open({NodeKind::kChoice, ElementType::kOpaque, optional.has_value() ? 1U : 0U});
    if (optional.has_value()) Value(*optional);
  }

  template <Variant T>
  void Write(const T& variant) {
    if (variant.valueless_by_exception()) return sink_.Refuse(KeyFault::kNoContents);
    Open({NodeKind::kChoice, ElementType::kOpaque, variant.index() + 1});
    std::visit([this](const auto& value) { this->Value(value); }, variant);
  }

  template <StringMap T>
  void Write(const T& map) {
    if (!OpenList(map.size())) return;
    const auto by_name = [](const auto& a, const auto& b) { return a.first < b.first; };
    if (std::is_sorted(map.begin(), map.end(), by_name)) {
      for (const auto& item : map) Value(item);
      return;
    }
    absl::InlinedVector<const typename T::value_type*, kItemsSortedOnStack> items;
    for (const auto& item : map) items.push_back(&item);
    std::sort(items.begin(), items.end(), [&](const auto* a, const auto* b) { return by_name(*a, *b); });
    for (const auto* item : items) Value(*item);
  }

  static constexpr std::size_t kItemsSortedOnStack = 128;

  Sink& sink_;
};

}  // namespace hotforge::detail

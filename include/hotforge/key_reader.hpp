#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <hotforge/argument.hpp>
#include <hotforge/detail/base/fail.hpp>
#include <hotforge/detail/key/key_format.hpp>
#include <hotforge/detail/key/key_printer.hpp>
#include <hotforge/detail/key/value_kinds.hpp>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace hotforge {

/// Reads back, in order, what was written to one parameter's key. Views and spans in the results point into the
/// Specialization. Asking for the wrong type throws `std::logic_error`, which fails the compile that asked.
/// Use one reader from one thread.
class KeyReader {
 public:
  /// Says whether every value has been read.
  [[nodiscard]] bool AtEnd() const {
    return next_ == words_.data() + words_.size() || detail::Node(next_).kind() == Kind::kEnd;
  }

  /// Reads the next value. Read a span of anything but numbers, or of 128-bit integers, as a `std::vector`.
  template <detail::Keyable T>
  T Value() {
    if constexpr (detail::kIsSpan<T>) {
      static_assert(detail::PackedSequence<T> && alignof(typename T::value_type) <= alignof(detail::Word),
                    "hotforge: read this constant as a std::vector instead of a span");
      const auto values = Numbers<detail::ElementOf<T>>().template Payload<detail::ElementOf<T>>();
      Require(T::extent == std::dynamic_extent || T::extent == values.size(), "a span of that length");
      return T(values.data(), values.size());
    } else {
      T value{};
      Read(value);
      return value;
    }
  }

  /// Reads the next shape.
  std::span<const std::int64_t> Extents() { return Leaf(Kind::kShape, "a shape").Payload<std::int64_t>(); }

  /// Reads the arguments of a `Dynamic` parameter. Only constants have data, and run-time arguments have no extents.
  std::vector<Argument> Arguments() {
    std::vector<Argument> arguments(Enter(Kind::kList, "a list of arguments").count());
    for (Argument& argument : arguments) {
      const detail::Node node = Enter(Kind::kArgument, "a list of arguments");
      argument = Argument::Runtime(node.type(), nullptr);
      if (node.children() > 0) argument = Argument::Shaped(node.type(), nullptr, Extents());
      if (node.children() > 1) {
        argument = Argument::Constant(node.type(), Leaf(Kind::kElements, "numbers").body(), argument.extents());
      }
    }
    return arguments;
  }

 private:
  friend class Specialization;
  using Kind = detail::NodeKind;

  KeyReader(std::span<const detail::Word> words, std::size_t parameter)
      : words_(words), next_(words.data()), parameter_(parameter) {}

  void Require(bool holds, std::string_view wanted) const {
    if (holds) return;
    detail::ReportMisuse("argument " + std::to_string(parameter_) + " was read as " + std::string(wanted) +
                         (words_.empty() ? ", but it is not in the key; mark it with Const or Shaped"
                                         : ", but its key is " + detail::KeyPrinter::Print(words_) + " of type " +
                                               std::string(NameOf(detail::Node(words_.data()).type()))));
  }

  detail::Node Enter(Kind kind, std::string_view wanted) {
    Require(!AtEnd() && detail::Node(next_).kind() == kind, wanted);
    return detail::Node(next_++);
  }

  detail::Node Leaf(Kind kind, std::string_view wanted) {
    const detail::Node node = Enter(kind, wanted);
    next_ = node.end();
    return node;
  }

  template <detail::Number T>
  detail::Node Numbers(Kind kind = Kind::kElements) {
    const std::string_view wanted = NameOf(ElementTypeOf<T>());
    const detail::Node node = Leaf(kind, kind == Kind::kScalar ? wanted : "an array of numbers");
    Require(node.type() == ElementTypeOf<T>(), wanted);
    return node;
  }

  template <detail::Number T>
  void Read(T& value) {
    std::memcpy(static_cast<void*>(&value), Numbers<T>(Kind::kScalar).body(), sizeof value);
  }

  template <detail::Text T>
  void Read(T& text) {
    const auto characters = Leaf(Kind::kText, "text").Payload<char>();
    text = T(characters.data(), characters.size());
  }

  template <detail::Sequence T>
  void Read(T& values) {
    using Element = detail::ElementOf<T>;
    if constexpr (detail::kIsSpan<T>) {
      values = Value<T>();
    } else if constexpr (detail::PackedSequence<T>) {
      const detail::Node node = Numbers<Element>();
      Resize(values, node.count());
      std::copy_n(reinterpret_cast<const std::byte*>(node.body()), node.count() * sizeof(Element),
                  reinterpret_cast<std::byte*>(std::data(values)));
    } else {
      Resize(values, Enter(Kind::kList, "a list").count());
      for (auto&& value : values) {
        if constexpr (Scalar<Element>) {
          value = Value<Element>();  // The proxy of a std::vector<bool>.
        } else {
          Read(value);
        }
      }
    }
  }

  template <detail::Sequence T>
  void Resize(T& values, std::size_t size) const {
    if constexpr (!detail::kIsArray<T>) values.resize(size);
    Require(std::size(values) == size, "an array of another length");
  }

  template <detail::MemberWise T>
  void Read(T& record) {
    Require(Enter(Kind::kGroup, "a struct").count() == detail::MemberCount<T>(), "a struct with other members");
    detail::ForEachMember(record, [this](auto& member) { this->Read(member); });
  }

  template <detail::Optional T>
  void Read(T& optional) {
    const std::size_t choice = Enter(Kind::kChoice, "an optional").count();
    Require(choice <= 1, "an optional");
    optional.reset();
    if (choice == 1) optional = Value<typename T::value_type>();
  }

  template <detail::Variant T>
  void Read(T& variant) {
    const std::size_t index = Enter(Kind::kChoice, "a variant").count() - 1;
    Require(index < std::variant_size_v<T>, "a variant with other alternatives");
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      ((I == index ? this->Read(variant.template emplace<I>()) : void()), ...);
    }(std::make_index_sequence<std::variant_size_v<T>>{});
  }

  template <detail::StringMap T>
  void Read(T& map) {
    map.clear();
    for (std::size_t left = Enter(Kind::kList, "a map").count(); left > 0; --left) {
      map.insert(Value<std::pair<typename T::key_type, typename T::mapped_type>>());
    }
  }

  std::span<const detail::Word> words_;
  const detail::Word* next_;
  std::size_t parameter_;
};

}  // namespace hotforge

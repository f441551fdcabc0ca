#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hotforge/detail/base/standard_types.hpp>
#include <hotforge/element_type.hpp>
#include <hotforge/strided_view.hpp>
#include <hotforge/version.hpp>
#include <hotforge/view.hpp>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace hotforge {

/// The outline of a C++ type, which is enough for a backend to lay out a call. It is a plain value.
struct ValueType {
  /// Says what kind of type it is.
  enum class Form : std::uint8_t {
    kVoid,      ///< The result of a function that returns nothing.
    kScalar,    ///< A type that meets the concept `Scalar`.
    kPointer,   ///< A pointer of any kind.
    kSequence,  ///< A `std::span` or `std::string_view`.
    kView,      ///< A `View`.
    kObject,    ///< Anything else, references included.
  };

  /// Says which of the other members have a meaning.
  Form form = Form::kVoid;
  /// Holds the type of a `Scalar`, or of the `Scalar` that a pointer, sequence or view refers to. It is `kOpaque` for
  /// anything else.
  ElementType element = ElementType::kOpaque;
  /// Holds a view's number of dimensions.
  std::size_t rank = 0;

  bool operator==(const ValueType&) const = default;
};

/// Says what part of a parameter is in the key. Values may be added.
enum class Keyed : std::uint8_t {
  kNothing,  ///< It is unmarked.
  kValue,    ///< It is `Const` or `Tuned`.
  kExtents,  ///< It is `Shaped`.
  kDynamic,  ///< It is `Dynamic`.
  kCustom,   ///< A user's `ParamTraits` decides.
  kStrides,  ///< It is `Strided`, so its extents and strides are in the key.
  kStable,   ///< It is `Stable`, so the code must be right for any argument.
};

/// Describes one declared parameter. It is a plain value.
struct Parameter {
  /// Describes what the caller passes.
  ValueType type;
  /// Says how the parameter is marked.
  Keyed keyed = Keyed::kNothing;
  /// Says whether it is also marked `Widenable`.
  bool widenable = false;
  /// Says whether a copy of the argument's bytes is a valid argument. This is no part of a stored record's identity, so
  /// a persistent backend whose code depends on it must put it in its `Fingerprint`.
  bool is_trivially_copyable = false;

  bool operator==(const Parameter&) const = default;
};

/// Holds what `Cache::Define` was told about a program. It is a plain value.
struct Declaration {
  /// It is only a label, for messages and counts.
  std::string name;
  /// Describes what the program returns.
  ValueType result;
  /// Lists every parameter in order, unmarked ones included.
  std::vector<Parameter> parameters;
};

namespace detail {

template <class T>
inline constexpr bool kIsView = false;
template <class T, std::size_t Rank>
inline constexpr bool kIsView<View<T, Rank>> = true;

template <class T>
inline constexpr bool kIsStridedView = false;
template <class T, std::size_t Rank>
inline constexpr bool kIsStridedView<StridedView<T, Rank>> = true;

/// `T` for `const T&` and `const T`, which a callee cannot tell apart when `T` only borrows.
template <class T>
using Unborrowed = std::conditional_t<std::is_const_v<std::remove_reference_t<T>>, std::remove_cvref_t<T>, T>;

/// Outlines a pointer, sequence or view. A record's identity names only elements that are a Scalar, and a backend must
/// see no more of a type than the identity has.
template <class Element>
constexpr ValueType ArrayOutline(ValueType::Form form, std::size_t rank = 0) {
  if constexpr (Scalar<Element>) return {form, ElementTypeOf<Element>(), rank};
  return {form, ElementType::kOpaque, rank};
}

template <class T>
constexpr ValueType ValueTypeOf() {
  using Plain = Unborrowed<T>;
  if constexpr (std::is_void_v<T>) {
    return {};
  } else if constexpr (Scalar<T>) {
    return {ValueType::Form::kScalar, ElementTypeOf<T>()};
  } else if constexpr (std::is_pointer_v<T>) {
    return ArrayOutline<std::remove_pointer_t<T>>(ValueType::Form::kPointer);
  } else if constexpr (std::same_as<Plain, std::string_view>) {
    return {ValueType::Form::kSequence,
            ElementType::kI8};  // A record's key must not depend on whether `char` has a sign.
  } else if constexpr (kIsSpan<Plain>) {
    return ArrayOutline<typename Plain::value_type>(ValueType::Form::kSequence);
  } else if constexpr (kIsView<Plain>) {
    return ArrayOutline<std::remove_pointer_t<decltype(Plain::data)>>(ValueType::Form::kView, Plain{}.extents.size());
  } else {
    return {ValueType::Form::kObject};
  }
}

}  // namespace detail
}  // namespace hotforge

#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hotforge/detail/base/mdspan_like.hpp>
#include <hotforge/detail/base/standard_types.hpp>
#include <hotforge/element_type.hpp>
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
  /// Holds the type of a scalar, or of what a pointer, sequence or view refers to.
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
};

/// Describes one declared parameter. It is a plain value.
struct Parameter {
  /// Describes what the caller passes.
  ValueType type;
  /// Says how the parameter is marked.
  Keyed keyed = Keyed::kNothing;
  /// Says whether it is also marked `Widenable`.
  bool widenable = false;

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

/// Adds what only Hotforge's own backends read.
struct FullDeclaration : Declaration {
  std::vector<bool> is_trivially_copyable;  // It says so of each parameter's argument.
};

template <class T>
inline constexpr bool kIsView = false;
template <class T, std::size_t Rank>
inline constexpr bool kIsView<View<T, Rank>> = true;

/// `T` for `const T&` and `const T`, which a callee cannot tell apart when `T` only borrows.
template <class T>
using Unborrowed = std::conditional_t<std::is_const_v<std::remove_reference_t<T>>, std::remove_cvref_t<T>, T>;

template <class T>
constexpr ValueType ValueTypeOf() {
  using Form = ValueType::Form;
  using Plain = Unborrowed<T>;
  if constexpr (std::is_void_v<T>) {
    return {};
  } else if constexpr (Scalar<T>) {
    return {Form::kScalar, ElementTypeOf<T>()};
  } else if constexpr (std::is_pointer_v<T>) {
    return {Form::kPointer, ElementTypeOf<std::remove_pointer_t<T>>()};
  } else if constexpr (std::same_as<Plain, std::string_view>) {
    return {Form::kSequence, ElementType::kI8};  // A record's key must not depend on whether `char` has a sign.
  } else if constexpr (kIsSpan<Plain>) {
    return {Form::kSequence, ElementTypeOf<typename Plain::value_type>()};
  } else if constexpr (kIsView<Plain>) {
    return {Form::kView, ElementTypeOf<std::remove_pointer_t<decltype(Plain::data)>>(), Plain{}.extents.size()};
  } else {
    return {Form::kObject};
  }
}

}  // namespace detail
}  // namespace hotforge

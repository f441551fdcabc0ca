#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hotforge/detail/base/standard_types.hpp>
#include <hotforge/element_type.hpp>
#include <hotforge/view.hpp>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace hotforge {

/// The outline of a C++ type: enough for a backend to lay out a call.
struct ValueType {
  enum class Form : std::uint8_t {
    kVoid,
    kScalar,
    kPointer,
    kSequence,  ///< A `std::span` or `std::string_view`.
    kView,
    kObject,  ///< Anything else, references included.
  };

  Form form = Form::kVoid;
  ElementType element = ElementType::kOpaque;  ///< Of a scalar, or of what a pointer, sequence or view refers to.
  std::size_t rank = 0;                        ///< Of a view.

  bool operator==(const ValueType&) const = default;
};

/// What part of a parameter is in the key.
enum class Keyed : std::uint8_t {
  kNothing,
  kValue,    ///< `Const`
  kExtents,  ///< `Shaped`
  kDynamic,  ///< `Dynamic`
  kCustom,   ///< A user's `ParamTraits`
};

struct Parameter {
  ValueType type;
  Keyed keyed = Keyed::kNothing;
  bool widenable = false;

  bool operator==(const Parameter&) const = default;
};

/// What `Define` was told about a program. The name is only a label.
struct Declaration {
  std::string name;
  ValueType result;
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
  } else if constexpr (kIsSpan<Plain> || std::same_as<Plain, std::string_view>) {
    return {Form::kSequence, ElementTypeOf<typename Plain::value_type>()};
  } else if constexpr (kIsView<Plain>) {
    return {Form::kView, ElementTypeOf<std::remove_pointer_t<decltype(Plain::data)>>(), Plain{}.extents.size()};
  } else {
    return {Form::kObject};
  }
}

}  // namespace detail
}  // namespace hotforge

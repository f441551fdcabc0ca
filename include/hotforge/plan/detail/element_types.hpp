#pragma once

#include <cstddef>
#include <hotforge/element_type.hpp>

namespace hotforge::plan::detail {

constexpr bool IsInteger(ElementType type) {
  return (type >= ElementType::kI8 && type <= ElementType::kU64) || type >= ElementType::kI128;
}

/// The language lets a complex number be taken as two real ones.
constexpr ElementType RealPartOf(ElementType type) {
  return type == ElementType::kC64 ? ElementType::kF32 : type == ElementType::kC128 ? ElementType::kF64 : type;
}

/// Says whether taking a buffer of one type as the other is an error. Bytes and structs may stand for anything, and a
/// sign may differ.
constexpr bool AreOtherNumbers(ElementType a, ElementType b) {
  const bool differ_in_sign = IsInteger(a) && IsInteger(b) && SizeOf(a) == SizeOf(b);
  const bool is_part = RealPartOf(a) == b;
  return a != b && SizeOf(a) > 1 && SizeOf(b) > 1 && !differ_in_sign && !is_part;
}

}  // namespace hotforge::plan::detail

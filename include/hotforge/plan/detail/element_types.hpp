#pragma once

#include <cstddef>
#include <hotforge/element_type.hpp>

namespace hotforge::plan::detail {

constexpr bool IsInteger(ElementType type) {
  return (type >= ElementType::kI8 && type <= ElementType::kU64) || type >= ElementType::kI128;
}

/// Says whether taking a buffer of one type as the other deserves a warning. It is never an error, since a program may
/// do that on purpose. Bytes and structs may stand for anything, and a sign may differ.
constexpr bool AreOtherNumbers(ElementType a, ElementType b) {
  const bool differ_in_sign = IsInteger(a) && IsInteger(b) && SizeOf(a) == SizeOf(b);
  return a != b && SizeOf(a) > 1 && SizeOf(b) > 1 && !differ_in_sign;
}

}  // namespace hotforge::plan::detail

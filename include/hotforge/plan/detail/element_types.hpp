#pragma once

#include <cstddef>
#include <hotforge/element_type.hpp>

// These compare the type that a kernel takes a buffer as with the one that the buffer has. Programs may reinterpret a
// buffer on purpose, so only what cannot give a right result is an error.
namespace hotforge::plan::detail {

constexpr bool IsRealFloat(ElementType type) { return type >= ElementType::kF16 && type <= ElementType::kF64; }

constexpr bool IsInteger(ElementType type) {
  return (type >= ElementType::kI8 && type <= ElementType::kU64) || type >= ElementType::kI128;
}

/// Says whether the difference is worth a warning. Bytes and structs may stand for anything, and a sign may differ.
constexpr bool AreOtherNumbers(ElementType a, ElementType b) {
  const bool differ_in_sign = IsInteger(a) && IsInteger(b) && SizeOf(a) == SizeOf(b);
  return a != b && SizeOf(a) > 1 && SizeOf(b) > 1 && !differ_in_sign;
}

/// The bits of one floating-point type mean nothing as another.
constexpr bool CannotBeReadAs(ElementType written, ElementType read) {
  return written != read && IsRealFloat(written) && IsRealFloat(read);
}

}  // namespace hotforge::plan::detail

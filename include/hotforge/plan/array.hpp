#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <hotforge/argument.hpp>
#include <hotforge/element_type.hpp>
#include <type_traits>
#include <utility>
#include <vector>

namespace hotforge::plan {

/// Describes the size, alignment and element type of a buffer. It is a plain value. Members may be added.
struct Array {
  /// Holds the number of elements in each dimension. With none, there is one element.
  std::vector<std::int64_t> extents{};
  /// Holds the size of one element.
  std::size_t element_bytes = 1;
  /// It must be a power of two.
  std::size_t alignment = 1;
  /// The kernels that get the buffer are checked against this, unless it is opaque or a type of one byte.
  ElementType type = ElementType::kOpaque;

  /// Returns the size, or `SIZE_MAX` if an extent is negative or the product overflows.
  [[nodiscard]] std::size_t bytes() const {
    if (std::ranges::any_of(extents, [](std::int64_t extent) { return extent < 0; })) return SIZE_MAX;
    const std::size_t count = Argument::Shaped(ElementType::kOpaque, nullptr, extents).size();
    std::size_t product = 0;
    return __builtin_mul_overflow(count, element_bytes, &product) ? SIZE_MAX : product;
  }
};

namespace detail {

/// Describes an argument's contents. Elements are aligned to their size, and complex numbers to half of it.
inline Array ArrayOf(const Argument& argument) {
  const std::size_t size = SizeOf(argument.type());
  const bool is_complex = argument.type() == ElementType::kC64 || argument.type() == ElementType::kC128;
  const std::size_t alignment = is_complex ? size / 2 : std::max<std::size_t>(size, 1);
  return {{argument.extents().begin(), argument.extents().end()}, size, alignment, argument.type()};
}

}  // namespace detail

/// Describes an array of `T` with these extents.
template <class T>
  requires std::is_trivially_copyable_v<T>
Array ArrayOf(std::vector<std::int64_t> extents, std::size_t alignment = alignof(T)) {
  return {std::move(extents), sizeof(T), alignment, ElementTypeOf<T>()};
}

}  // namespace hotforge::plan

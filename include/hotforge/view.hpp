#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace hotforge {

/// A dense, row-major array that the caller owns. It is as thread-safe as a pointer.
template <class T, std::size_t Rank>
  requires std::is_object_v<T>
struct View {
  /// Points to the first element.
  T* data = nullptr;
  /// Holds the number of elements in each dimension. The last dimension is the one that is contiguous.
  std::array<std::int64_t, Rank> extents{};

  /// Returns the number of elements.
  [[nodiscard]] constexpr std::int64_t size() const {
    std::int64_t product = 1;
    for (const std::int64_t extent : extents) product *= extent;
    return product;
  }

  /// Adds `const`, as a pointer conversion does.
  // NOLINTNEXTLINE(google-explicit-constructor)
  constexpr operator View<const T, Rank>() const
    requires(!std::is_const_v<T>)
  {
    return {data, extents};
  }
};

}  // namespace hotforge

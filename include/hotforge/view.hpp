#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace hotforge {

/// A dense, row-major array that the caller owns. Thread-safe as a pointer is.
template <class T, std::size_t Rank>
  requires std::is_object_v<T>
struct View {
  T* data = nullptr;
  std::array<std::int64_t, Rank> extents{};

  [[nodiscard]] constexpr std::int64_t size() const {
    std::int64_t product = 1;
    for (const std::int64_t extent : extents) product *= extent;
    return product;
  }

  // NOLINTNEXTLINE(google-explicit-constructor): adds const, as a pointer conversion does.
  constexpr operator View<const T, Rank>() const
    requires(!std::is_const_v<T>)
  {
    return {data, extents};
  }
};

}  // namespace hotforge

#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hotforge/detail/base/mdspan_like.hpp>
#include <hotforge/view.hpp>
#include <type_traits>
#include <utility>

namespace hotforge {

/// An array that the caller owns, whose elements lie a fixed distance apart in each dimension. It can describe a column
/// of a matrix, a transposed matrix, or rows with padding. It is as thread-safe as a pointer.
template <class T, std::size_t Rank>
  requires std::is_object_v<T>
struct StridedView {
  /// Points to the element whose indices are all zero.
  T* data = nullptr;
  /// Holds the number of elements in each dimension.
  std::array<std::int64_t, Rank> extents{};
  /// Holds the distance between neighbours in each dimension, in elements. It may be zero or negative.
  std::array<std::int64_t, Rank> strides{};

  StridedView() = default;

  /// Takes the three members in their order.
  constexpr StridedView(T* origin, const std::array<std::int64_t, Rank>& sizes,
                        const std::array<std::int64_t, Rank>& steps)
      : data(origin), extents(sizes), strides(steps) {}

  // NOLINTBEGIN(google-explicit-constructor): a caller passes these where a program takes a StridedView.

  /// Adds `const`, as a pointer conversion does.
  template <detail::ViewableAs<T> Element>
  constexpr StridedView(const StridedView<Element, Rank>& other)
      : StridedView(other.data, other.extents, other.strides) {}

  /// Takes a dense, row-major array.
  template <detail::ViewableAs<T> Element>
  constexpr StridedView(const View<Element, Rank>& dense) : data(dense.data), extents(dense.extents) {
    std::uint64_t stride = 1;  // It may wrap, since the other extents of an empty array can be of any size.
    for (std::size_t d = Rank; d-- > 0; stride *= static_cast<std::uint64_t>(extents[d])) {
      strides[d] = static_cast<std::int64_t>(stride);
    }
  }

  /// Takes a `std::mdspan`, or another type with its `rank()`, `data_handle()`, `extent(d)` and `stride(d)`. The layout
  /// must be strided, and the accessor must be `default_accessor` or `aligned_accessor`.
  template <detail::MdspanLike<T, Rank> Mdspan>
  constexpr StridedView(const Mdspan& other) : data(other.data_handle()) {
    if constexpr (Rank > 0) {
      for (std::size_t d = 0; d < Rank; ++d) {
        extents[d] = static_cast<std::int64_t>(other.extent(d));
        strides[d] = static_cast<std::int64_t>(other.stride(d));
      }
    }
    data += detail::OffsetOfOrigin(other, std::make_index_sequence<Rank>{});
  }

  // NOLINTEND(google-explicit-constructor)

  /// Returns the element with these indices, one for each dimension. They are not checked.
  template <std::integral... Index>
    requires(sizeof...(Index) == Rank)
  constexpr T& operator()(Index... indices) const {
    [[maybe_unused]] std::size_t d = 0;
    std::int64_t offset = 0;
    ((offset += static_cast<std::int64_t>(indices) * strides[d++]), ...);
    return data[offset];
  }
};

}  // namespace hotforge

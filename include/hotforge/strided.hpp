#pragma once

#include <cstddef>
#include <cstdint>
#include <hotforge/params.hpp>
#include <hotforge/strided_view.hpp>  // IWYU pragma: export
#include <span>

namespace hotforge {

/// Marks a parameter whose extents and strides are in the key. The caller passes a `StridedView<T, Rank>`, or what
/// converts to one, such as a `std::mdspan`.
template <class T, std::size_t Rank>
struct Strided {};

/// @cond
template <class T, std::size_t Rank>
struct ParamTraits<Strided<T, Rank>> {
  using BuiltIn = Strided<T, Rank>;
  using Passed = const StridedView<T, Rank>&;
  static constexpr Keyed kKeyed = Keyed::kStrides;
  [[gnu::always_inline]] static void Encode(KeySink auto& sink, Passed view) {
    sink.Shape(detail::ValueTypeOf<T*>().element, std::span<const std::int64_t, Rank>(view.extents));
    sink.Strides(std::span<const std::int64_t, Rank>(view.strides));
  }
};
/// @endcond

}  // namespace hotforge

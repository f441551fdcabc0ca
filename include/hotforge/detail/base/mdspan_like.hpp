#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

// These recognize `std::mdspan` and the types that imitate it, without including any of them.
namespace hotforge::detail {

/// The header that has StridedView sets this, so that other headers need not declare that name.
template <class T>
inline constexpr bool kIsStridedView = false;

/// It allows adding `const`, but not converting to a base class, whose elements have another size.
template <class From, class To>
concept ViewableAs = std::convertible_to<From (*)[], To (*)[]>;

/// An accessor that gives values or proxies, such as one that scales them, does not give what is in memory.
template <class M>
concept IsNotPlainMemory = requires { requires !M::is_always_strided(); } ||
                           requires { requires !std::is_reference_v<typename M::reference>; };

template <class M, class T, std::size_t Rank>
concept MdspanLike = requires(const M& array) {
  requires M::rank() == Rank;
  requires std::is_pointer_v<std::remove_cvref_t<decltype(array.data_handle())>>;
  requires ViewableAs<std::remove_reference_t<decltype(*array.data_handle())>, T>;
  { array.extent(0) } -> std::convertible_to<std::ptrdiff_t>;
  { array.stride(0) } -> std::convertible_to<std::ptrdiff_t>;
} && !IsNotPlainMemory<M>;

/// A layout may put the first element past the data handle. An empty array has no such element.
template <class M, std::size_t... D>
constexpr std::ptrdiff_t OffsetOfOrigin([[maybe_unused]] const M& array, std::index_sequence<D...> /*dimensions*/) {
  if constexpr (requires { array.mapping()((void(D), 0)...); }) {
    if (((array.extent(D) != 0) && ...)) return static_cast<std::ptrdiff_t>(array.mapping()((void(D), 0)...));
  }
  return 0;
}

}  // namespace hotforge::detail

#pragma once

#include <concepts>
#include <cstddef>
#include <hotforge/detail/base/type_name.hpp>
#include <string_view>
#include <type_traits>
#include <utility>

// These recognize `std::mdspan` and the types that imitate it, without including any of them.
namespace hotforge::detail {

/// It allows adding `const`, but not converting to a base class, whose elements have another size.
template <class From, class To>
concept ViewableAs = std::convertible_to<From (*)[], To (*)[]>;

/// Only these two are known to give the element at `pointer[i]`. Their namespace differs between libraries.
template <class Accessor>
constexpr bool IsStandardAccessor() {
  const std::string_view name = TypeName<Accessor>().substr(0, TypeName<Accessor>().find('<'));
  return name.ends_with("::default_accessor") || name.ends_with("::aligned_accessor");
}

template <class M>
concept IsNotPlainMemory = requires { requires !M::is_always_strided(); } ||
                           requires { requires !detail::IsStandardAccessor<typename M::accessor_type>(); };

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

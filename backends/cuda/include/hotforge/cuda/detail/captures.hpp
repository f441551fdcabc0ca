#pragma once

#include <cstdint>
#include <hotforge/constants.hpp>
#include <hotforge/detail/base/type_name.hpp>
#include <memory>
#include <tuple>
#include <type_traits>

// A kernel is often given a lambda. Clang can list a lambda's captures, so one can be a `Const` with no list of its
// own.
namespace hotforge::cuda::detail {

template <class T>
concept Closure = std::is_class_v<T> && hotforge::detail::TypeName<T>().starts_with("(lambda at ");

}  // namespace hotforge::cuda::detail

#ifdef __clang__
namespace hotforge {

/// \cond
// Lists the numbers that a lambda holds. Its pointers lead to device memory, and are left to run time.
template <cuda::detail::Closure Lambda>
void HotforgeConstants(Constants& keep, const Lambda& lambda) {
  const auto is_inside = [&lambda](const void* place) {
    return reinterpret_cast<std::uintptr_t>(place) - reinterpret_cast<std::uintptr_t>(&lambda) < sizeof lambda;
  };
  // The last thing to print is a number itself, or the address of an array or of another lambda.
  const auto print = [&](const auto&... words) {
    const auto& last = std::get<sizeof...(words) - 1>(std::tie(words...));
    using Last = std::remove_cvref_t<decltype(last)>;
    using Pointee = std::remove_cv_t<std::remove_pointer_t<Last>>;
    if constexpr (Scalar<Last> && !std::is_volatile_v<std::remove_reference_t<decltype(last)>>) {
      if (is_inside(std::addressof(last))) keep(last);
    } else if constexpr (std::is_pointer_v<Last> &&
                         (cuda::detail::Closure<Pointee> ||
                          (std::is_bounded_array_v<Pointee> && Scalar<std::remove_all_extents_t<Pointee>>))) {
      if (is_inside(last)) keep(*last);
    }
  };
  __builtin_dump_struct(&lambda, print);  // NOLINT(readability-redundant-parentheses): Clang writes them.
}
/// \endcond

}  // namespace hotforge
#endif

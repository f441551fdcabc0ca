#pragma once

#include <hotforge/declaration.hpp>
#include <hotforge/detail/key/tuned_values.hpp>
#include <hotforge/params.hpp>
#include <type_traits>

namespace hotforge {
namespace detail {

template <class P>
struct Widened {};

template <class P>
inline constexpr bool kIsWidenable<Widened<P>> = true;

template <class P>
concept CanBeWidened = BuiltInParam<P> && !kIsTuned<P> && !kIsStable<P>;

template <class P>
using WidenedIfKeyed =
    std::conditional_t<CanBeWidened<P> && !kIsWidenable<std::remove_cvref_t<P>>, Widened<std::remove_cvref_t<P>>, P>;

template <class P>
struct MarkWidenable {
  static_assert(CanBeWidened<P>, "hotforge: only a Const, Shaped, Strided or Dynamic parameter can be Widenable");
  using Type = WidenedIfKeyed<P>;
};
template <class R, class... Params>
struct MarkWidenable<R(Params...)> {
  using Type = R(WidenedIfKeyed<Params>...);
};

}  // namespace detail

/// Lets the cache leave a parameter, or some of its dimensions, to run time when they keep varying. Give it a `Const`,
/// `Shaped`, `Strided` or `Dynamic` parameter, or a function type to mark all of those in it. The program's source must
/// then cope with a Specialization in which they are not known.
template <class T>
using Widenable = typename detail::MarkWidenable<T>::Type;

/// \cond
template <class P>
struct ParamTraits<detail::Widened<P>> : ParamTraits<P> {
  using BuiltIn = detail::Widened<P>;
  using Passed = detail::Passed<P>;
};
/// \endcond

}  // namespace hotforge

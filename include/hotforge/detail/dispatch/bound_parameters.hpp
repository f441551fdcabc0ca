#pragma once

#include <concepts>
#include <hotforge/detail/key/graph_kinds.hpp>
#include <hotforge/detail/key/tuned_values.hpp>
#include <hotforge/params.hpp>
#include <hotforge/signature.hpp>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

// These say which of a program's parameters `Bind` takes, and how it keeps each argument.
namespace hotforge::detail {

template <class P>
inline constexpr bool kIsConst = ParameterOf<P>().keyed == Keyed::kValue && !kIsTuned<P>;

/// Says whether a lookup compares the parameter, though `Bind` does not take it.
template <class P>
inline constexpr bool kIsKeyedAtCall = ParameterOf<P>().keyed != Keyed::kNothing && !kIsConst<P> && !kIsTuned<P>;

/// Adds to `Chosen` those of `Params` that are `Const`, or else those that are not.
template <bool kConst, class Chosen, class... Params>
struct ChooseParameters : std::type_identity<Chosen> {};
template <bool kConst, class... Chosen, class P, class... Params>
struct ChooseParameters<kConst, TypeList<Chosen...>, P, Params...>
    : ChooseParameters<kConst, std::conditional_t<kIsConst<P> == kConst, TypeList<Chosen..., P>, TypeList<Chosen...>>,
                       Params...> {};

template <class... Params>
using ConstParameters = typename ChooseParameters<true, TypeList<>, Params...>::type;
template <class... Params>
using OtherParameters = typename ChooseParameters<false, TypeList<>, Params...>::type;

/// Stands for an argument that is not `Const`, in a key of only those that are.
struct NotBound {
  NotBound() = default;
  template <class T>
  NotBound(const T& /*argument*/) {}  // NOLINT(google-explicit-constructor): any argument converts.
};

template <class P>
using ConstOrNot = std::conditional_t<kIsConst<P>, P, NotBound>;

template <class T>
inline constexpr bool kIsSpanOrStringView = kIsSpan<T> || std::same_as<T, std::string_view>;

/// Returns the type in which `Bind` keeps the argument `Given&&` for the parameter `P`. A container that is passed as
/// a view is kept, and not that view, so that the container may move its elements.
template <class P, class Given>
constexpr auto ChooseHeld() {
  using Wanted = std::remove_cvref_t<Passed<P>>;
  using Object = std::remove_cvref_t<Given>;
  constexpr bool kIsTheObject = std::same_as<Object, Wanted> || std::derived_from<Object, Wanted>;
  constexpr bool kHoldsElements = std::is_class_v<Object> && !kIsSpanOrStringView<Object>;
  if constexpr (!Number<Wanted> && (std::is_reference_v<Passed<P>> ? kIsTheObject : kHoldsElements)) {
    return std::type_identity<std::conditional_t<std::is_lvalue_reference_v<Given>, Given, Object>>{};
  } else {
    return std::type_identity<Wanted>{};
  }
}

template <class P, class Given>
using HeldAs = typename decltype(ChooseHeld<P, Given>())::type;

/// Matches a kept argument whose contents nobody else can reach.
template <class Held>
concept OwnsContents = !std::is_reference_v<Held> && (Number<Held> || std::same_as<Held, std::string> ||
                                                      (kIsInstanceOf<Held, std::vector> && PackedSequence<Held>));

}  // namespace hotforge::detail

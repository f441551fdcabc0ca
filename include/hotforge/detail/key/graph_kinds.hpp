#pragma once

#include <boost/hana/unpack.hpp>
#include <concepts>
#include <hotforge/constants.hpp>
#include <hotforge/detail/key/value_kinds.hpp>
#include <type_traits>

// These say which constants are keyed as graphs of objects: those that have a HotforgeConstants anywhere inside.
namespace hotforge::detail {

template <class... Types>
struct TypeList {};

/// Returns the types of the values that a `T` holds. A Hana struct's are what its accessors return.
template <class T>
constexpr auto PartsOf() {
  if constexpr (Sequence<T>) {
    return TypeList<ElementOf<T>>{};
  } else if constexpr (Optional<T>) {
    return TypeList<typename T::value_type>{};
  } else if constexpr (TupleLike<T> || Variant<T>) {
    return []<template <class...> class Holder, class... Parts>(const Holder<Parts...>*) {
      return TypeList<Parts...>{};
    }(static_cast<const T*>(nullptr));
  } else if constexpr (HanaStruct<T>) {
    return boost::hana::unpack(boost::hana::accessors<T>(), []<class... Accessors>(const Accessors&...) {
      return TypeList<decltype(boost::hana::second(std::declval<Accessors>())(std::declval<T&>()))...>{};
    });
  } else {
    return TypeList<>{};
  }
}

/// `Around` has the types that hold `T`, so that a type which holds itself ends the search.
template <class T, class... Around>
constexpr bool HoldsHook() {
  if constexpr ((std::same_as<T, Around> || ...) || std::is_arithmetic_v<T> || std::is_enum_v<T> || std::is_void_v<T>) {
    return false;
  } else if constexpr (std::is_pointer_v<T>) {
    return HoldsHook<std::remove_cv_t<std::remove_pointer_t<T>>, T, Around...>();
  } else if constexpr (SmartPointer<T>) {
    return HoldsHook<std::remove_cv_t<typename T::element_type>, T, Around...>();
  } else if constexpr (HasConstantsHook<T>) {
    return true;
  } else {
    return []<class... Parts>(TypeList<Parts...>) {
      return (HoldsHook<std::remove_cvref_t<Parts>, T, Around...>() || ...);
    }(PartsOf<T>());
  }
}

template <class T>
concept GraphRoot = HoldsHook<T>();

template <HanaStruct T>
struct OtherMembers<T> {
  static void List(MemberFacts& facts, const T& record) {
    ForEachMember(record, [&facts](const auto& member) { facts.CheckPlace(member), facts.Keep(member); });
  }
};

/// Returns true, or stops the build with an error that says why `T` cannot be a constant.
template <class T>
constexpr bool ExplainConstant() {
  if constexpr (!GraphRoot<T>) {
    constexpr bool kPointer = std::is_pointer_v<T> || std::is_member_pointer_v<T> || kIsView<T>;
    constexpr bool kOtherFloat = std::is_floating_point_v<T> && !Number<T>;
    static_assert(!kPointer,
                  "hotforge: a pointer cannot be a constant, because what it points to can change; use "
                  "Const<std::span<const T>> or Const<std::string_view>, or leave the parameter unmarked");
    static_assert(
        !kOtherFloat,
        "hotforge: this floating-point type cannot be a constant; use _Float16, float or double, or pass its bits");
    static_assert(kPointer || kOtherFloat || Keyable<T>,
                  "hotforge: this type cannot be a constant; adapt it with BOOST_HANA_ADAPT_STRUCT, give it a "
                  "HotforgeConstants, or specialize hotforge::ParamTraits for it");
  }
  return true;
}

}  // namespace hotforge::detail

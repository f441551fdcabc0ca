#pragma once

#include <boost/hana/accessors.hpp>
#include <boost/hana/concept/struct.hpp>
#include <boost/hana/for_each.hpp>
#include <boost/hana/length.hpp>
#include <boost/hana/second.hpp>
#include <concepts>
#include <cstddef>
#include <hotforge/declaration.hpp>
#include <hotforge/element_type.hpp>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <variant>
#include <vector>

// These concepts are the families of C++ types that can be constants. Encoder and KeyReader both dispatch on them.
namespace hotforge::detail {

template <class T, template <class...> class Template>
inline constexpr bool kIsInstanceOf = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool kIsInstanceOf<Template<Arguments...>, Template> = true;

template <class T>
inline constexpr bool kIsArray = std::is_bounded_array_v<T>;
template <class T, std::size_t N>
inline constexpr bool kIsArray<std::array<T, N>> = true;

template <class T>
concept Text = std::same_as<T, std::string> || std::same_as<T, std::string_view>;

template <class T>
concept Sequence = kIsSpan<T> || kIsArray<T> || kIsInstanceOf<T, std::vector>;

template <Sequence T>
using ElementOf = std::remove_cvref_t<decltype(*std::begin(std::declval<const T&>()))>;

/// Its numbers lie side by side in memory with no padding, so they can be taken as bytes.
template <class T>
concept PackedSequence = Sequence<T> && Scalar<ElementOf<T>> && requires(const T& values) { std::data(values); };

template <class T>
concept TupleLike = kIsInstanceOf<T, std::tuple> || kIsInstanceOf<T, std::pair>;

template <class T>
concept HanaStruct = std::is_class_v<T> && boost::hana::Struct<T>::value;

template <class T>
concept MemberWise = TupleLike<T> || HanaStruct<T> || std::same_as<T, std::monostate>;

template <class T>
concept Optional = kIsInstanceOf<T, std::optional>;

template <class T>
concept Variant = kIsInstanceOf<T, std::variant>;

/// `at` rules out multimaps, whose equal names have no order.
template <class T>
concept StringMap = Text<typename T::key_type> && requires(const T& map, typename T::key_type name) { map.at(name); };

template <MemberWise T>
constexpr std::size_t MemberCount() {
  if constexpr (TupleLike<T>) {
    return std::tuple_size_v<T>;
  } else if constexpr (HanaStruct<T>) {
    return decltype(boost::hana::length(boost::hana::accessors<T>()))::value;
  } else {
    return 0;
  }
}

template <class T, class Visitor>
  requires MemberWise<std::remove_const_t<T>>
void ForEachMember(T& record, const Visitor& visit) {
  using Plain = std::remove_const_t<T>;
  if constexpr (TupleLike<Plain>) {
    std::apply([&](auto&... members) { (visit(members), ...); }, record);
  } else if constexpr (HanaStruct<Plain>) {
    boost::hana::for_each(boost::hana::accessors<Plain>(),
                          [&](const auto& accessor) { visit(boost::hana::second(accessor)(record)); });
  }
}

template <class T>
concept Keyable = Scalar<T> || Text<T> || Sequence<T> || MemberWise<T> || Optional<T> || Variant<T> || StringMap<T>;

/// Returns true, or stops the build with an error that says why `T` cannot be a constant.
template <class T>
constexpr bool ExplainConstant() {
  constexpr bool kPointer = std::is_pointer_v<T> || std::is_member_pointer_v<T> || kIsView<T>;
  constexpr bool kWide = std::is_arithmetic_v<T> && !Scalar<T>;
  static_assert(!kPointer,
                "hotforge: a pointer cannot be a constant, because what it points to can change; use "
                "Const<std::span<const T>> or Const<std::string_view>, or leave the parameter unmarked");
  static_assert(!kWide, "hotforge: a number wider than 64 bits cannot be a constant; split it into a std::array");
  static_assert(kPointer || kWide || Keyable<T>,
                "hotforge: this type cannot be a constant; adapt it with BOOST_HANA_ADAPT_STRUCT, or specialize "
                "hotforge::ParamTraits for it");
  return true;
}

}  // namespace hotforge::detail

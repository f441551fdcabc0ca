#pragma once

#include <boost/hana/accessors.hpp>
#include <boost/hana/concept/struct.hpp>
#include <boost/hana/for_each.hpp>
#include <boost/hana/length.hpp>
#include <boost/hana/second.hpp>
#include <concepts>
#include <cstddef>
#include <hotforge/declaration.hpp>
#include <hotforge/detail/base/numbers.hpp>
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

template <class T>
concept HanaStruct = std::is_class_v<T> && boost::hana::Struct<T>::value;

/// A value that is keyed by its bytes. A complex type that a user has adapted for Hana keeps the key of its members.
template <class T>
concept Number = Scalar<T> || (HalfComplexOrWide<std::remove_cv_t<T>> && !HanaStruct<T>);

/// Its numbers lie side by side in memory with no padding, so they can be taken as bytes.
template <class T>
concept PackedSequence = Sequence<T> && Number<ElementOf<T>> && requires(const T& values) { std::data(values); };

template <class T>
concept MemberWise = TupleLike<T> || HanaStruct<T> || std::same_as<T, std::monostate>;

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
concept Keyable = Number<T> || Text<T> || Sequence<T> || MemberWise<T> || Optional<T> || Variant<T> || StringMap<T>;

}  // namespace hotforge::detail

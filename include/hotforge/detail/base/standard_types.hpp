#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

// These concepts recognize the standard library's containers.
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
inline constexpr bool kIsSpan = false;
template <class T, std::size_t Extent>
inline constexpr bool kIsSpan<std::span<T, Extent>> = true;

template <class T>
concept Text = std::same_as<T, std::string> || std::same_as<T, std::string_view>;

template <class T>
concept Sequence = kIsSpan<T> || kIsArray<T> || kIsInstanceOf<T, std::vector>;

template <Sequence T>
using ElementOf = std::remove_cvref_t<decltype(*std::begin(std::declval<const T&>()))>;

template <class T>
concept TupleLike = kIsInstanceOf<T, std::tuple> || kIsInstanceOf<T, std::pair>;

template <class T>
concept Optional = kIsInstanceOf<T, std::optional>;

template <class T>
concept Variant = kIsInstanceOf<T, std::variant>;

template <class T>
concept SmartPointer = kIsInstanceOf<T, std::unique_ptr> || kIsInstanceOf<T, std::shared_ptr>;

}  // namespace hotforge::detail

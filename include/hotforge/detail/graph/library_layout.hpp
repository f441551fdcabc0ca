#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <hotforge/detail/base/standard_types.hpp>

// Compiled code reads a container's own fields, so facts need their places. These are where libstdc++ has them.
namespace hotforge::detail {

#if defined(__GLIBCXX__) && !defined(_GLIBCXX_DEBUG) && _GLIBCXX_USE_CXX11_ABI
inline constexpr bool kKnowsLibrary = true;
#else
inline constexpr bool kKnowsLibrary = false;
#endif

/// Says which words of a string, a view, a span or a vector hold its data and its length.
template <class Range>
struct RangeLayout {
  static constexpr std::size_t kDataWord = std::same_as<Range, std::string_view> ? 1 : 0;
  static constexpr std::size_t kLengthWord = 1 - kDataWord;
  static constexpr bool kLengthIsEndPointer = kIsInstanceOf<Range, std::vector>;
  static constexpr bool kHasTerminator = std::same_as<Range, std::string>;
};

/// This is the offset of the byte that says what an optional or a variant holds. It follows the value.
template <class T>
inline constexpr std::size_t kTagOffset = sizeof(typename T::value_type);
template <class... Alternatives>
inline constexpr std::size_t kTagOffset<std::variant<Alternatives...>> =
    ((std::max({sizeof(Alternatives)...}) - 1) | (std::max({alignof(Alternatives)...}) - 1)) + 1;

}  // namespace hotforge::detail

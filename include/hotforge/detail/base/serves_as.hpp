#pragma once

#include <concepts>
#include <type_traits>

namespace hotforge::detail {

/// A `Given` can stand for a `Declared` without changing the answer. Numbers must have the same type, since a
/// conversion may change them. A result cannot stand for `void`, since it may be an error.
template <class Given, class Declared>
concept ServesAs = std::same_as<Given, Declared> ||
                   (!std::is_arithmetic_v<std::remove_cvref_t<Declared>> && std::convertible_to<Given, Declared>) ||
                   std::same_as<std::remove_cvref_t<Given>, std::remove_cvref_t<Declared>>;

}  // namespace hotforge::detail

#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hotforge/detail/base/numbers.hpp>
#include <limits>
#include <string_view>
#include <type_traits>

namespace hotforge {

/// The type of a number or of an array's elements. The values are part of keys, so they never change.
enum class ElementType : std::uint8_t {
  kOpaque = 0,  ///< Anything that is not a number.
  kBool = 1,    ///< `bool`.
  kI8 = 2,      ///< A signed integer of 8 bits.
  kI16 = 3,     ///< A signed integer of 16 bits.
  kI32 = 4,     ///< A signed integer of 32 bits.
  kI64 = 5,     ///< A signed integer of 64 bits.
  kU8 = 6,      ///< An unsigned integer of 8 bits.
  kU16 = 7,     ///< An unsigned integer of 16 bits.
  kU32 = 8,     ///< An unsigned integer of 32 bits.
  kU64 = 9,     ///< An unsigned integer of 64 bits.
  kF16 = 10,    ///< IEEE half precision.
  kBF16 = 11,   ///< bfloat16.
  kF32 = 12,    ///< `float`.
  kF64 = 13,    ///< `double`.
  kC64 = 14,    ///< A complex number of two `float`.
  kC128 = 15,   ///< A complex number of two `double`.
  kI128 = 16,   ///< A signed integer of 128 bits.
  kU128 = 17,   ///< An unsigned integer of 128 bits.
};

/// An integer or enum of up to 64 bits, a `float` or a `double`. Every compiler passes these in the same way.
template <class T>
concept Scalar = (std::is_arithmetic_v<T> || std::is_enum_v<T>) && sizeof(T) <= sizeof(std::uint64_t) &&
                 (!std::is_floating_point_v<T> || sizeof(T) >= sizeof(float));

namespace detail {

struct ElementInfo {
  std::string_view name;
  std::size_t size;
};

constexpr ElementInfo InfoOf(ElementType type) {
  constexpr std::array<ElementInfo, 18> kInfo{{{"opaque", 0},
                                               {"bool", 1},
                                               {"i8", 1},
                                               {"i16", 2},
                                               {"i32", 4},
                                               {"i64", 8},
                                               {"u8", 1},
                                               {"u16", 2},
                                               {"u32", 4},
                                               {"u64", 8},
                                               {"f16", 2},
                                               {"bf16", 2},
                                               {"f32", 4},
                                               {"f64", 8},
                                               {"c64", 8},
                                               {"c128", 16},
                                               {"i128", 16},
                                               {"u128", 16}}};
  const auto index = static_cast<std::size_t>(type);
  return kInfo[index < kInfo.size() ? index : 0];
}

}  // namespace detail

/// Returns the short name that messages use, such as `f32`.
constexpr std::string_view NameOf(ElementType type) { return detail::InfoOf(type).name; }

/// Returns the bytes of one element, or 0 for `kOpaque`.
constexpr std::size_t SizeOf(ElementType type) { return detail::InfoOf(type).size; }

/// Returns the type of a number, and `kOpaque` for anything else. An enum counts as its underlying type.
template <class Qualified>
constexpr ElementType ElementTypeOf() {
  using T = std::remove_cv_t<Qualified>;
  if constexpr (detail::HalfFloat<T> || detail::BrainFloat<T>) {
    return detail::HalfFloat<T> ? ElementType::kF16 : ElementType::kBF16;
  } else if constexpr (detail::ComplexNumber<T>) {
    return sizeof(T) == SizeOf(ElementType::kC64) ? ElementType::kC64 : ElementType::kC128;
  } else if constexpr (detail::Integer128<T>) {
    return std::numeric_limits<T>::is_signed ? ElementType::kI128 : ElementType::kU128;
  } else if constexpr (!Scalar<T>) {
    return ElementType::kOpaque;
  } else if constexpr (std::is_enum_v<T>) {
    return ElementTypeOf<std::underlying_type_t<T>>();
  } else if constexpr (std::same_as<T, bool>) {
    return ElementType::kBool;
  } else if constexpr (std::floating_point<T>) {
    return sizeof(T) == sizeof(float) ? ElementType::kF32 : ElementType::kF64;
  } else {
    constexpr ElementType kNarrowest = std::is_signed_v<T> ? ElementType::kI8 : ElementType::kU8;
    return static_cast<ElementType>(static_cast<int>(kNarrowest) + std::countr_zero(sizeof(T)));
  }
}

}  // namespace hotforge

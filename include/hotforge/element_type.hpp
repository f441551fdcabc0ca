#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace hotforge {

/// The type of a number or of an array's elements. The values are part of keys, so they never change.
enum class ElementType : std::uint8_t {
  kOpaque = 0,  ///< Anything that is not a number.
  kBool = 1,
  kI8 = 2,
  kI16 = 3,
  kI32 = 4,
  kI64 = 5,
  kU8 = 6,
  kU16 = 7,
  kU32 = 8,
  kU64 = 9,
  kF16 = 10,
  kBF16 = 11,
  kF32 = 12,
  kF64 = 13,
  kC64 = 14,
  kC128 = 15,
};

/// A number or enum that fits in one word. Wider ones can have padding, and compilers pass them differently.
template <class T>
concept Scalar = (std::is_arithmetic_v<T> || std::is_enum_v<T>) && sizeof(T) <= sizeof(std::uint64_t);

namespace detail {

struct ElementInfo {
  std::string_view name;
  std::size_t size;
};

constexpr ElementInfo InfoOf(ElementType type) {
  constexpr std::array<ElementInfo, 16> kInfo{{{"opaque", 0},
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
                                               {"c128", 16}}};
  const auto index = static_cast<std::size_t>(type);
  return kInfo[index < kInfo.size() ? index : 0];
}

}  // namespace detail

constexpr std::string_view NameOf(ElementType type) { return detail::InfoOf(type).name; }

/// Bytes per element; 0 for `kOpaque`.
constexpr std::size_t SizeOf(ElementType type) { return detail::InfoOf(type).size; }

/// An enum counts as its underlying type.
template <class Qualified>
constexpr ElementType ElementTypeOf() {
  using T = std::remove_cv_t<Qualified>;
  if constexpr (!Scalar<T>) {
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

#pragma once

#include <concepts>
#include <hotforge/detail/base/language.hpp>
#include <limits>
#include <type_traits>

// These recognize the numbers that are not built-in types of one word. All their bits count, so none has padding.
namespace hotforge::detail {

// Before release 13, g++ has this type only on x86, though it defines the macro on Arm too.
#if defined(__FLT16_MAX__) && (defined(__clang__) || defined(__x86_64__) || __GNUC__ >= 13)
#define HOTFORGE_HAS_FLOAT16
__extension__ using Float16 = _Float16;
template <class T>
concept HalfFloat = std::same_as<T, Float16>;
#else
template <class T>
concept HalfFloat = false;
#endif

/// It matches by members, which spares every file the header `<complex>`, and also takes the types of CUDA and Thrust.
template <class T>
concept ComplexNumber = requires(const T& number) {
  requires std::same_as<typename T::value_type, float> || std::same_as<typename T::value_type, double>;
  requires sizeof(T) == 2 * sizeof(typename T::value_type) && std::is_trivially_copyable_v<T>;
  requires std::constructible_from<T, typename T::value_type, typename T::value_type>;  // A reference to one is not.
  number.real();
  number.imag();
};

/// It takes Abseil's classes too.
template <class T>
concept Integer128 = !std::is_array_v<T> && sizeof(T) == 16 && std::is_trivially_copyable_v<T> &&
                     std::numeric_limits<T>::is_integer && std::numeric_limits<T>::digits >= 127;

/// C++23 has `std::bfloat16_t`.
template <class T>
concept BrainFloat = std::is_floating_point_v<T> && sizeof(T) == 2 && !HalfFloat<T>;

template <class T>
concept HalfComplexOrWide = HalfFloat<T> || BrainFloat<T> || ComplexNumber<T> || Integer128<T>;

}  // namespace hotforge::detail

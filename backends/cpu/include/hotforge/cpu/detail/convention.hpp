#pragma once

#include <cstddef>
#include <cstdint>
#include <hotforge/declaration.hpp>
#include <memory>
#include <type_traits>

// How compiled code is called, whatever its source: numbers, enums and pointers by value, and all else by address.
// A result that is not one of those is built at an address that comes first. So no C++ ABI rule for classes is
// involved, and a declared parameter is always one IR argument.
namespace hotforge::cpu::detail {

template <class T>
inline constexpr ValueType::Form kFormOf = hotforge::detail::ValueTypeOf<T>().form;

constexpr bool PassesByValue(ValueType::Form form) {
  return form == ValueType::Form::kVoid || form == ValueType::Form::kScalar || form == ValueType::Form::kPointer;
}

template <class T>
concept ByValue = PassesByValue(kFormOf<T>);

template <class T>
concept BySequence = kFormOf<T> == ValueType::Form::kSequence;

template <class T>
using Wire = std::conditional_t<ByValue<T>, T, const void*>;

/// A span or string view on the wire; the standard library orders their members as it likes.
struct Sequence {
  const void* data;
  std::int64_t size;

  template <BySequence T>
  static Sequence Of(const T& values) {
    return {values.data(), static_cast<std::int64_t>(values.size())};
  }

  template <BySequence T>
  [[nodiscard]] T As() const {
    using Pointer = decltype(std::declval<T>().data());
    return T(static_cast<Pointer>(const_cast<void*>(data)), static_cast<std::size_t>(size));
  }
};

}  // namespace hotforge::cpu::detail

#pragma once

#include <cstddef>
#include <cstdint>
#include <hotforge/declaration.hpp>
#include <memory>
#include <type_traits>

// This is the calling convention of all compiled code, whatever its source. Numbers, enums and pointers are passed and
// returned by value. Every other argument is passed by address, and every other result is constructed at an address
// that is passed as an extra first argument. So no C++ ABI rule for classes is involved, and a declared parameter is
// always one IR argument.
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

/// Gives the type that compiled code receives for a parameter of type `T`.
template <class T>
using Wire = std::conditional_t<ByValue<T>, T, const void*>;

/// Represents a span or string view in a call of compiled code. It has a fixed layout, which the standard library's
/// types do not. It is a plain value that does not own the elements.
struct Sequence {
  const void* data;
  std::int64_t size;

  template <BySequence T>
  static Sequence Of(const T& values) {
    return {static_cast<const void*>(values.data()), static_cast<std::int64_t>(values.size())};
  }

  template <BySequence T>
  [[nodiscard, gnu::always_inline]] T As() const {
    using Pointer = decltype(std::declval<T>().data());
    return T(static_cast<Pointer>(const_cast<void*>(data)), static_cast<std::size_t>(size));
  }
};

}  // namespace hotforge::cpu::detail

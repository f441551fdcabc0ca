#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <hotforge/detail/base/fail.hpp>
#include <hotforge/element_type.hpp>
#include <span>
#include <string>

namespace hotforge {

/// Says how much of an `Argument` is in the key. Its element type always is.
enum class Binding : std::uint8_t {
  kRuntime = 0,   ///< Only the element type is in the key.
  kShaped = 1,    ///< The extents are in the key too.
  kConstant = 2,  ///< The extents and the contents are in the key too.
};

/// Describes one item of a `Dynamic` parameter, as a dense array whose type and rank are known only at run time. It
/// borrows its data and extents, so those must outlive it. Only a scalar constant is copied into it. Any thread may
/// read it.
class Argument {
 public:
  Argument() = default;

  /// Makes a scalar whose value is in the key. The Argument holds a copy of the value.
  template <Scalar T>
  static Argument Constant(T value) {
    Argument argument(Binding::kConstant, ElementTypeOf<T>(), nullptr, {});
    std::memcpy(&argument.held_, &value, sizeof value);
    argument.holds_value_ = true;
    return argument;
  }
  /// Makes an array whose extents and contents are in the key. The contents must not change during a call.
  static Argument Constant(ElementType type, const void* data, std::span<const std::int64_t> extents) {
    return {Binding::kConstant, type, data, extents};
  }
  /// Makes an array whose extents are in the key, and whose contents are read at run time.
  static Argument Shaped(ElementType type, const void* data, std::span<const std::int64_t> extents) {
    return {Binding::kShaped, type, data, extents};
  }
  /// Makes an array of which only the element type is in the key.
  static Argument Runtime(ElementType type, const void* data, std::span<const std::int64_t> extents = {}) {
    return {Binding::kRuntime, type, data, extents};
  }

  /// Returns how much of this argument is in the key.
  [[nodiscard]] Binding binding() const { return binding_; }
  /// Returns the type of the elements, which is always in the key.
  [[nodiscard]] ElementType type() const { return type_; }
  /// Returns the length of each dimension. A scalar has none.
  [[nodiscard]] std::span<const std::int64_t> extents() const { return {extents_, rank_}; }
  /// Returns the address of the first element. For a scalar constant, that is inside this object.
  [[nodiscard]] const void* data() const { return holds_value_ ? &held_ : data_; }

  /// Returns the number of elements, which is 1 for a scalar. It returns `SIZE_MAX` if an extent is negative or the
  /// product overflows.
  [[nodiscard]] std::size_t size() const {
    std::size_t product = 1;
    bool overflowed = false;
    for (const std::int64_t extent : extents()) {
      if (extent == 0) return 0;
      overflowed |= __builtin_mul_overflow(product, extent, &product);
    }
    return overflowed ? SIZE_MAX : product;
  }

  /// Returns the elements. It throws `std::logic_error` if they are not of type `T`, or if the argument has no data.
  template <Scalar T>
  [[nodiscard]] std::span<const T> Values() const {
    if (type_ != ElementTypeOf<T>() || (data() == nullptr && size() != 0)) {
      detail::ReportMisuse("an argument of type " + std::string(NameOf(type_)) + " has no known values of type " +
                           std::string(NameOf(ElementTypeOf<T>())));
    }
    return {static_cast<const T*>(data()), size()};
  }

 private:
  Argument(Binding binding, ElementType type, const void* data, std::span<const std::int64_t> extents)
      : data_(data), extents_(extents.data()), rank_(extents.size()), binding_(binding), type_(type) {}

  // Generated code reads the first two where they are.
  const void* data_ = nullptr;
  const std::int64_t* extents_ = nullptr;
  std::size_t rank_ = 0;
  std::uint64_t held_ = 0;
  Binding binding_ = Binding::kRuntime;
  ElementType type_ = ElementType::kOpaque;
  bool holds_value_ = false;
};

}  // namespace hotforge

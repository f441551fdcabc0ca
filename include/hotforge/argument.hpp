#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <hotforge/detail/base/fail.hpp>
#include <hotforge/element_type.hpp>
#include <span>
#include <string>

namespace hotforge {

/// How much of an `Argument` is in the key, besides its element type.
enum class Binding : std::uint8_t {
  kRuntime = 0,   ///< Nothing more.
  kShaped = 1,    ///< Its extents.
  kConstant = 2,  ///< Its extents and contents.
};

/// One argument of a `Dynamic` parameter: a dense array whose type and rank are known only at run time.
/// It borrows its data and extents, except for a scalar constant, which it holds. Safe to read from any thread.
class Argument {
 public:
  Argument() = default;

  template <Scalar T>
  static Argument Constant(T value) {
    Argument argument(Binding::kConstant, ElementTypeOf<T>(), nullptr, {});
    std::memcpy(&argument.held_, &value, sizeof value);
    argument.holds_value_ = true;
    return argument;
  }
  static Argument Constant(ElementType type, const void* data, std::span<const std::int64_t> extents) {
    return {Binding::kConstant, type, data, extents};
  }
  static Argument Shaped(ElementType type, const void* data, std::span<const std::int64_t> extents) {
    return {Binding::kShaped, type, data, extents};
  }
  static Argument Runtime(ElementType type, const void* data, std::span<const std::int64_t> extents = {}) {
    return {Binding::kRuntime, type, data, extents};
  }

  [[nodiscard]] Binding binding() const { return binding_; }
  [[nodiscard]] ElementType type() const { return type_; }
  [[nodiscard]] std::span<const std::int64_t> extents() const { return {extents_, rank_}; }
  [[nodiscard]] const void* data() const { return holds_value_ ? &held_ : data_; }

  /// The number of elements; the largest `size_t` if an extent is negative or the product overflows.
  [[nodiscard]] std::size_t size() const {
    std::size_t product = 1;
    bool overflowed = false;
    for (const std::int64_t extent : extents()) {
      if (extent == 0) return 0;
      overflowed |= __builtin_mul_overflow(product, extent, &product);
    }
    return overflowed ? SIZE_MAX : product;
  }

  /// The elements. Throws `std::logic_error` if they are not of type `T`, or not known.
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

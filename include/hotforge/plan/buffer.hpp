#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace hotforge::plan {
namespace detail {

class Graph;

/// Identifies a buffer, value or step by its Graph and its index there, so that a Graph can refuse another's handles.
struct Handle {
  std::shared_ptr<const void> graph{};  // Shares the graph's token, so that no later graph can reuse its address.
  std::size_t index = 0;
};

}  // namespace detail

/// Names memory that steps read and write, or a part of that memory. It is a plain value, and is valid only with the
/// Builder that gave it out.
class Buffer {
 public:
  Buffer() = default;

  /// Returns the size of what this names, which for a slice is the size of the slice.
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  /// Returns the extents that a kernel's View gets. A slice has none until it is reshaped, and is passed with rank 1.
  [[nodiscard]] const std::optional<std::vector<std::int64_t>>& extents() const { return extents_; }

  /// Names a part of this buffer, with `offset` in bytes. If it is out of range, the step that uses it fails the build.
  [[nodiscard]] Buffer Slice(std::size_t offset, std::size_t bytes) const {
    Buffer slice = *this;
    slice.in_range_ = in_range_ && offset <= bytes_ && bytes <= bytes_ - offset;
    slice.offset_ += offset;
    slice.bytes_ = bytes;
    slice.extents_.reset();
    return slice;
  }

  /// Names the same memory, with other extents for a kernel's View to get.
  [[nodiscard]] Buffer Reshape(std::vector<std::int64_t> extents) const {
    Buffer reshaped = *this;
    reshaped.extents_ = std::move(extents);
    return reshaped;
  }

  /// Names the same memory, and says that a kernel may take it as another type than it was declared or written with.
  [[nodiscard]] Buffer Reinterpret() const {
    Buffer reinterpreted = *this;
    reinterpreted.is_reinterpreted_ = true;
    return reinterpreted;
  }

 private:
  friend class detail::Graph;

  detail::Handle handle_;
  std::size_t offset_ = 0;
  std::size_t bytes_ = 0;
  bool in_range_ = true;
  bool is_reinterpreted_ = false;
  std::optional<std::vector<std::int64_t>> extents_;
};

/// Says what a step does with a buffer. `Read`, `Write` and `Update` make one.
struct Access {
  Buffer buffer;        ///< This is the memory that the step uses.
  bool reads = false;   ///< This is true if the step needs what was there before.
  bool writes = false;  ///< This is true if the step changes the contents.
};

/// Promises that the step only reads the buffer.
inline Access Read(Buffer buffer) { return {std::move(buffer), true, false}; }
/// Promises that the step writes the whole buffer, and reads nothing that was there before.
inline Access Write(Buffer buffer) { return {std::move(buffer), false, true}; }
/// Says that the step reads the buffer and writes it, or writes only a part of it.
inline Access Update(Buffer buffer) { return {std::move(buffer), true, true}; }

/// Names a number that the caller passes at each run. It can be given to a kernel parameter that is not in the key. It
/// is a plain value, and is valid only with the Builder that gave it out.
class Value {
  friend class detail::Graph;
  detail::Handle handle_;
};

/// Names a step, so that it can be passed to `Builder::Order`. It is a plain value, and is valid only with the Builder
/// that gave it out.
class Step {
  friend class detail::Graph;
  detail::Handle handle_;
};

/// Names one of the program's parameters by its declared number, or one item of a `Dynamic` parameter.
struct Position {
  /// Lets a position be written as a number, or as `{parameter, item}`.
  // NOLINTNEXTLINE(google-explicit-constructor): a number is the usual way to write one.
  Position(std::size_t parameter_number, std::optional<std::size_t> item_number = std::nullopt)
      : parameter(parameter_number), item(item_number) {}

  auto operator<=>(const Position&) const = default;

  std::size_t parameter;            ///< Counts from 0, which is the Runner.
  std::optional<std::size_t> item;  ///< This is set only for a `Dynamic` parameter, and counts from 0.
};

}  // namespace hotforge::plan

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

// These are the handles that a Builder gives out. Each is a plain value, and is valid only with that Builder.
namespace hotforge::plan {
namespace detail {

class Graph;

/// Identifies a buffer, value or step by its Graph and its index there, so that a Graph can refuse another's handles.
struct Handle {
  std::shared_ptr<const void> graph{};  // Shares the graph's token, so that no later graph can reuse its address.
  std::size_t index = 0;
};

}  // namespace detail

/// Names memory that steps read and write, or a part of that memory.
class Buffer {
 public:
  Buffer() = default;

  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  /// Returns the extents that a kernel's View gets. A slice has none until it is reshaped, and is passed with rank 1.
  [[nodiscard]] const std::optional<std::vector<std::int64_t>>& extents() const { return extents_; }

  /// Names a part of this buffer. If it is out of range, the step that uses it fails the build.
  [[nodiscard]] Buffer Slice(std::size_t offset, std::size_t bytes) const {
    Buffer slice = *this;
    slice.in_range_ = in_range_ && offset <= bytes_ && bytes <= bytes_ - offset;
    slice.offset_ += offset;
    slice.bytes_ = bytes;
    slice.extents_.reset();
    return slice;
  }

  [[nodiscard]] Buffer Reshape(std::vector<std::int64_t> extents) const {
    Buffer reshaped = *this;
    reshaped.extents_ = std::move(extents);
    return reshaped;
  }

 private:
  friend class detail::Graph;

  detail::Handle handle_;
  std::size_t offset_ = 0;
  std::size_t bytes_ = 0;
  bool in_range_ = true;
  std::optional<std::vector<std::int64_t>> extents_;
};

/// Says what a step does with a buffer. `Read`, `Write` and `Update` make one.
struct Access {
  Buffer buffer;
  bool reads = false;
  bool writes = false;
};

inline Access Read(Buffer buffer) { return {std::move(buffer), true, false}; }
/// Promises that the step writes the whole buffer, and reads nothing that was there before.
inline Access Write(Buffer buffer) { return {std::move(buffer), false, true}; }
inline Access Update(Buffer buffer) { return {std::move(buffer), true, true}; }

/// Names a number that the caller passes at each run. It can be given to a kernel parameter that is not in the key.
class Value {
  friend class detail::Graph;
  detail::Handle handle_;
};

/// Names a step, so that it can be passed to `Builder::Order`.
class Step {
  friend class detail::Graph;
  detail::Handle handle_;
};

/// Names one of the program's parameters by its declared number, or one item of a `Dynamic` parameter.
struct Position {
  // NOLINTNEXTLINE(google-explicit-constructor): a number is the usual way to write one.
  Position(std::size_t parameter_number, std::optional<std::size_t> item_number = std::nullopt)
      : parameter(parameter_number), item(item_number) {}

  auto operator<=>(const Position&) const = default;

  std::size_t parameter;
  std::optional<std::size_t> item;
};

}  // namespace hotforge::plan

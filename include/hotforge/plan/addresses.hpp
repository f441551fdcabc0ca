#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace hotforge::plan {
namespace detail {

/// Says where a step's operand is, as an offset from one of a run's base addresses. Base 0 is the arena, and the others
/// are the caller's arguments. It is a plain value that is the same for every run.
struct OperandLocation {
  std::size_t base = 0;
  std::size_t offset = 0;
};

}  // namespace detail

/// Gives the addresses of one step's buffers in one run, in the order that the step named them. It is valid only during
/// that step, on the thread that runs it.
class Addresses {
 public:
  /// \private A running plan makes one for each step.
  Addresses(std::span<const detail::OperandLocation> locations, const std::uintptr_t* bases)
      : locations_(locations), bases_(bases) {}

  /// Returns how many buffers the step named.
  [[nodiscard]] std::size_t size() const { return locations_.size(); }
  /// Returns the address of buffer `i`, which must be less than `size()`. For a GPU's stream it may be a device
  /// address.
  void* operator[](std::size_t i) const {
    const std::uintptr_t address = bases_[locations_[i].base] + locations_[i].offset;
    return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
  }

 private:
  std::span<const detail::OperandLocation> locations_;
  const std::uintptr_t* bases_;
};

}  // namespace hotforge::plan

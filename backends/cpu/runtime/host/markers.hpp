#pragma once

#include <absl/status/statusor.h>

#include <cstddef>
#include <cstdint>
#include <vector>

#include "exchange/object_records.hpp"

namespace hotforge::cpu::detail {

/// Finds a function's records from its address, among the executables and shared objects that were loaded when it was
/// made. It never changes, so any thread may use it.
class MarkerFinder {
 public:
  /// This does not take the lock that the dynamic loader holds while it runs initializers and finalizers.
  MarkerFinder();

  /// Any address may be given. It returns null for a function that cannot be copied. The error is `NotFound` if no
  /// driver built the function, and `FailedPrecondition` if one from another release did.
  [[nodiscard]] absl::StatusOr<const DefinitionRecord*> Find(const void* function) const;

  /// Says why `Find` returns null for a function.
  [[nodiscard]] Obstacle ObstacleAt(const void* function) const;

  /// One readable part of a binary.
  struct Segment {
    std::uintptr_t start;
    std::uintptr_t end;
    std::size_t binary;  // The executable is 0.
    bool is_code;
    bool is_fixed;  // It is at the address that the linker chose, as in an executable that is not position-independent.

    [[nodiscard]] bool Has(const void* address, std::size_t bytes) const {
      return start <= reinterpret_cast<std::uintptr_t>(address) &&
             reinterpret_cast<std::uintptr_t>(address) + bytes <= end;
    }
  };

  /// Says whether a binary is sure to have been loaded with the executable, so that it is never unloaded. The loader
  /// lists itself among those, after the executable's own libraries.
  [[nodiscard]] bool WasLoadedAtStart(std::size_t binary) const { return binary <= loader_; }

  [[nodiscard]] const std::vector<Segment>& segments() const { return segments_; }
  /// Lists the parts that are never written once their binary has been loaded.
  [[nodiscard]] const std::vector<Segment>& read_only() const { return read_only_; }
  /// Returns null for any other address.
  [[nodiscard]] const Segment* SegmentAt(const void* address) const;

 private:
  /// What a marker says. One of the two is set.
  struct Marked {
    const DefinitionRecord* definition = nullptr;
    Obstacle obstacle = Obstacle::kNone;
  };

  [[nodiscard]] absl::StatusOr<Marked> ReadMarker(const void* function) const;

  std::vector<Segment> segments_;  // They are in the order of their addresses.
  std::vector<Segment> read_only_;
  std::size_t binaries_ = 0;
  std::size_t loader_ = 0;
};

}  // namespace hotforge::cpu::detail

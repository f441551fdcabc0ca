#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <utility>
#include <vector>

#include "object_records.hpp"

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

 private:
  [[nodiscard]] const void* BehindStub(const void* function) const;

  // This is the code of an executable that is not position-independent, if this library is part of it.
  std::pair<std::uintptr_t, std::uintptr_t> fixed_code_;
  std::vector<std::pair<std::uintptr_t, std::uintptr_t>> code_;  // These are the ranges of readable code, in order.
};

}  // namespace hotforge::cpu::detail

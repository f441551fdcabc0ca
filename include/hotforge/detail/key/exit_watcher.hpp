#pragma once

#include <atomic>
#include <cstdint>

namespace hotforge {

class Specialization;

namespace detail {

/// Hears from one program's compiled code when a guard has failed. It is thread-safe.
class ExitWatcher {
 public:
  virtual ~ExitWatcher() = default;

  /// Is called by the code of `spec`, which then goes on unspecialized. `roots` has what the code got for each `Stable`
  /// parameter. It leaves `errno` and the floating-point flags as they were.
  virtual void OnExit(const Specialization& spec, const std::uintptr_t* roots) = 0;

  std::atomic<std::uint64_t> exits{0};
};

}  // namespace detail
}  // namespace hotforge

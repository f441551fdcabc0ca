#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>

namespace hotforge {

class Specialization;

namespace detail {

/// Holds what a backend has learnt by running a key's code. Only that backend knows the type.
using RunProfile = std::shared_ptr<void>;

enum class RebuildState : std::uint8_t { kUnderWay, kLoaded, kFailed };
/// Says how a rebuild stands, and keeps its code loaded. It takes no lock, and any thread may call it.
using RebuildProgress = std::function<RebuildState()>;

/// Hears from one program's compiled code when a guard has failed, or when it has outgrown its build. It is
/// thread-safe. `roots` has what the code got for each `Stable` parameter. Its functions leave `errno` and the
/// floating-point flags as they were.
class ExitWatcher {
 public:
  virtual ~ExitWatcher() = default;

  /// Is called by the code of `spec`, which then goes on unspecialized.
  virtual void OnExit(const Specialization& spec, const std::uintptr_t* roots) = 0;

  /// Has `spec` built again in the background, with a profile. The new code will take the place of the old. The result
  /// is empty if there can be no such build.
  virtual RebuildProgress Rebuild(const Specialization& spec, const std::uintptr_t* roots, RunProfile profile) = 0;

  std::atomic<std::uint64_t> exits{0};
};

}  // namespace detail
}  // namespace hotforge

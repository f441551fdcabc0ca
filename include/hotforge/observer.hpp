#pragma once

#include <absl/status/status.h>

#include <cstddef>
#include <cstdint>
#include <hotforge/clock.hpp>
#include <hotforge/specialization.hpp>
#include <string_view>

namespace hotforge {

/// Tells an Observer that a build has succeeded. What it refers to lasts until the observer returns. Members may be
/// added.
struct BuildEvent {
  const Specialization& spec;  ///< This is the key that was built. Its `name()` is the program's.
  Duration started{};          ///< This is when the build began, on the cache's clock.
  Duration time{};             ///< This is how long it took, leaving out any wait for another process's compile.
  bool from_store = false;     ///< This is true if a store had the code, so that nothing was compiled.
  std::uint64_t compiles = 0;  ///< Counts the program's successful compiles, including this one.
  Duration total_time{};       ///< This is the program's time in the compiler, including this build's.
  /// Says how the key differs from the nearest of the program's 32 latest builds, as in
  /// `matmul: argument 0, dimension 1: 64 -> 65`. It is empty for the first build. For a widened variant, it says what
  /// is left to run time.
  std::string_view why;
};

/// Tells an Observer that a build has failed. What it refers to lasts until the observer returns. Members may be added.
struct FailureEvent {
  const Specialization& spec;  ///< This is the key whose build failed.
  const absl::Status& status;  ///< This is the error, with the key in front of its message.
  Duration started{};          ///< This is when the build began, on the cache's clock.
  Duration time{};             ///< This is how long it ran before it failed.
  bool will_retry = false;     ///< This is true if the error may pass, so that a later call can build again.
};

/// Tells an Observer that code was removed to keep within a budget. `Cache::Clear` causes none. What it refers to lasts
/// until the observer returns. Members may be added.
struct EvictionEvent {
  const Specialization& spec;  ///< This is the key whose code was removed.
  Duration when{};             ///< This is the moment, on the cache's clock.
  std::size_t bytes = 0;       ///< This is the size of the code and its key.
};

/// Tells an Observer that a store has failed, or held a record that could not be used. The build goes on without the
/// store. What it refers to lasts until the observer returns. Members may be added.
struct StoreErrorEvent {
  const Specialization& spec;  ///< This is the key that was being built.
  const absl::Status& status;  ///< Says what went wrong.
};

/// Tells an Observer that a build is still running after `Options::slow_compile`. What it refers to lasts until the
/// observer returns. Members may be added.
struct SlowCompileEvent {
  const Specialization& spec;  ///< This is the key that is being built.
  Duration elapsed{};          ///< This is how long the build has run so far.
  std::uint64_t occasion = 0;  ///< Counts the cache's slow builds. Only the 1st, 2nd, 4th and so on are reported.
};

/// Tells an Observer that new code has been timed against a baseline, which is the signature's best code so far or the
/// fallback. What it refers to lasts until the observer returns. Members may be added.
struct TrialEvent {
  const Specialization& spec;  ///< This is the key of the new code, with its `Tuned` values.
  const absl::Status& status;  ///< This is an error if the code dropped out, because its build or first call failed.
  bool won = false;            ///< This is true if calls run the new code from now on.
  Duration time{};             ///< This is the mean time of the new code's calls.
  std::size_t calls = 0;       ///< Counts the new code's calls that were timed.
  /// This is the key of the baseline. It is null if that is the fallback. It is also null for a first candidate, which
  /// wins just by working.
  const Specialization* baseline = nullptr;
  /// This is the mean time of the baseline's calls, or zero if there is no baseline.
  Duration baseline_time{};
  std::size_t baseline_calls = 0;  ///< Counts the baseline's calls that were timed.
};

/// Tells an Observer that a guard has failed in compiled code. What it refers to lasts until the observer returns.
/// Members may be added.
struct GuardFailureEvent {
  const Specialization& spec;  ///< This is the key of the code.
  std::string_view member;     ///< Names the first part of a `Stable` argument that differs, if one was found.
  std::uint64_t exits = 0;     ///< Counts the program's failed guards, including this one.
};

/// Is told what a cache does. Override the functions that you need, and set it as `Options::observer`. Each is called
/// on the thread that did the work, under no lock, and so from many threads at once. It may call the cache. Any
/// exception that it throws is dropped.
class Observer {
 public:
  virtual ~Observer() = default;

  /// Is called after a compile, or a load from a store, has succeeded.
  virtual void OnBuild(const BuildEvent& /*event*/) {}
  /// Is called after a build has failed, even if a fallback hides that from the caller.
  virtual void OnFailure(const FailureEvent& /*event*/) {}
  /// Is called after an entry was removed to make room. Its code may still be running, or be leased.
  virtual void OnEviction(const EvictionEvent& /*event*/) {}
  /// Is called for every error from a store, whereas a warning is given only for the first of each status code.
  virtual void OnStoreError(const StoreErrorEvent& /*event*/) {}
  /// Is called while the compile is still running, on a thread of the cache's own.
  virtual void OnSlowCompile(const SlowCompileEvent& /*event*/) {}
  /// Is called when new code has won or lost against a baseline, or has dropped out.
  virtual void OnTrial(const TrialEvent& /*event*/) {}
  /// Is called in the middle of the call, which then goes on unspecialized. If guards fail often, most are not
  /// reported.
  virtual void OnGuardFailure(const GuardFailureEvent& /*event*/) {}
};

}  // namespace hotforge

#pragma once

#include <absl/status/status.h>

#include <cstddef>
#include <cstdint>
#include <hotforge/clock.hpp>
#include <hotforge/specialization.hpp>
#include <string_view>

// Events may gain members. What they refer to lasts until the observer returns; `spec.name()` is the program's.
namespace hotforge {

struct BuildEvent {
  const Specialization& spec;
  Duration started{};  ///< On the cache's clock.
  Duration time{};
  bool from_store = false;
  std::uint64_t compiles = 0;  ///< The program's, this one included.
  Duration total_time{};       ///< The program's time in the compiler, this run included.
  /// How it differs from the nearest of the program's 32 latest builds, such as
  /// `matmul: argument 0, dimension 1: 64 -> 65`. Empty for the first. For a widened variant, what it leaves to run
  /// time.
  std::string_view why;
};

struct FailureEvent {
  const Specialization& spec;
  const absl::Status& status;
  Duration started{};
  Duration time{};
  bool will_retry = false;
};

struct EvictionEvent {
  const Specialization& spec;
  Duration when{};
  std::size_t bytes = 0;
};

/// The call goes on without the store.
struct StoreErrorEvent {
  const Specialization& spec;
  const absl::Status& status;
};

struct SlowCompileEvent {
  const Specialization& spec;
  Duration elapsed{};
  std::uint64_t occasion = 0;  ///< 1, 2, 4, 8 and so on: those between are not reported.
};

/// New code has been timed against a baseline: the signature's best code so far, or the fallback.
struct TrialEvent {
  const Specialization& spec;
  const absl::Status& status;  ///< Not OK if it dropped out, because its build or its first call failed.
  bool won = false;            ///< Whether calls run it from now on.
  Duration time{};             ///< The median of its calls.
  std::size_t calls = 0;
  /// Null for the fallback, and for a first candidate, which has only to work and whose `baseline_time` is zero.
  const Specialization* baseline = nullptr;
  Duration baseline_time{};
  std::size_t baseline_calls = 0;
};

/// Is told what a cache does, on the thread that did it, under no lock and so from many threads at once.
/// It may call the cache. Its exceptions are dropped.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void OnBuild(const BuildEvent& /*event*/) {}
  virtual void OnFailure(const FailureEvent& /*event*/) {}
  virtual void OnEviction(const EvictionEvent& /*event*/) {}
  virtual void OnStoreError(const StoreErrorEvent& /*event*/) {}
  /// Called while the compile is still running.
  virtual void OnSlowCompile(const SlowCompileEvent& /*event*/) {}
  virtual void OnTrial(const TrialEvent& /*event*/) {}
};

}  // namespace hotforge

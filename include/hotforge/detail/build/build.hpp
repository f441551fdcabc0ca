#pragma once

#include <atomic>
#include <cstdint>
#include <hotforge/backend.hpp>
#include <hotforge/clock.hpp>
#include <hotforge/detail/build/buildable_program.hpp>
#include <hotforge/detail/build/outcome.hpp>
#include <hotforge/detail/host/thread.hpp>
#include <hotforge/detail/lookup/entry_base.hpp>
#include <memory>

namespace hotforge::detail {

/// One attempt to give a pending entry its executable. It keeps its program and entry alive. It is changed under the
/// cache's lock, apart from `store_error`.
struct Build {
  /// A build only moves forward through these. One that is cancelled goes straight to the last.
  enum class Stage : std::uint8_t {
    kQueued,
    kRunning,
    kPublished,  // Callers can see the result.
    kFinished,   // The result has also been stored and reported.
  };

  std::shared_ptr<BuildableProgram> program;
  std::shared_ptr<EntryBase> entry;
  bool background = false;
  BuildMode mode = BuildMode::kUsual;
  std::atomic<Stage> stage{Stage::kQueued};  // The WaitGraph reads it without the cache's lock.
  ThreadId thread = 0;                       // It began on this thread.
  bool on_fiber = false;
  // A duplicate is made for a caller that cannot wait for the key's build, or to replace the key's code. Its entry is
  // in no table while it runs.
  bool is_duplicate = false;
  // A duplicate has published the key's code first, so this one's goes only to its own caller.
  std::atomic<bool> superseded{false};
  std::atomic<bool> skip_loading{false};  // The process is exiting, or the cache's shared object is being closed.
  Cancellation cancellation;              // The cache is closing, and is waiting for this build to end.
  mutable std::atomic<int> waiters{0};
  bool starts_tuning = false;
  // If this is set, the entry has left its table, and the build of another candidate answers those who were waiting.
  std::shared_ptr<Build> replacement;
  Duration started{};
  bool reported_slow = false;
  absl::Status store_error;  // It says why the store did not keep the code. Only the running thread uses it.
};

}  // namespace hotforge::detail

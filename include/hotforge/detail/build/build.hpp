#pragma once

#include <atomic>
#include <cstdint>
#include <hotforge/clock.hpp>
#include <hotforge/detail/base/thread.hpp>
#include <hotforge/detail/build/buildable_program.hpp>
#include <hotforge/detail/build/outcome.hpp>
#include <hotforge/entry.hpp>
#include <memory>

namespace hotforge::detail {

/// One attempt to give a pending entry its executable. It keeps its program and entry alive. The BuildQueue changes it,
/// under the cache's lock.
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
  // A duplicate is made for a caller that cannot wait for the key's build. Its entry is in no table while it runs.
  bool is_duplicate = false;
  bool superseded = false;  // A duplicate has published the key's code first, so this one's goes only to its caller.
  Duration started{};
  bool reported_slow = false;
  absl::Status store_error;  // It says why the store did not keep the code. Only the running thread uses it.
};

}  // namespace hotforge::detail

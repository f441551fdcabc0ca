#pragma once

#include <atomic>
#include <cstdint>
#include <hotforge/clock.hpp>
#include <hotforge/detail/program_state.hpp>
#include <hotforge/detail/thread.hpp>
#include <hotforge/entry.hpp>
#include <memory>

namespace hotforge::detail {

/// One attempt to give an entry its executable. It owns all that it uses, and changes under its cache's lock.
struct Build {
  enum class Stage : std::uint8_t {
    kQueued,
    kRunning,
    kPublished,  // Callers can see the result.
    kSettled,    // Observers have been told too, or it was cancelled.
  };

  std::shared_ptr<ProgramState> program;
  std::shared_ptr<EntryBase> entry;
  bool background = false;
  BuildMode mode = BuildMode::kUsual;
  std::atomic<Stage> stage{Stage::kQueued};  // Atomic for the wait graph, which spans caches.
  ThreadId thread = 0;
  Duration started{};
  bool reported_slow = false;
  absl::Status store_error;  // For the thread of a store-only build.
};

}  // namespace hotforge::detail

#pragma once

#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <hotforge/detail/host/cancellation.hpp>
#include <hotforge/detail/host/dynamic_loader.hpp>

namespace hotforge::detail {

/// Keeps a shared object from being unloaded while other threads still have to run some of its code. They take a Hold
/// for that time, and the guard's destructor, which `dlclose` runs, waits until no Hold is left. It is thread-safe.
class UnloadGuard {
 public:
  /// Keeps the shared object loaded from `Take` until this is destroyed, which code from another binary must do. One
  /// thread may use it at a time.
  class Hold {
   public:
    Hold() = default;
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;
    ~Hold() {
      if (guard_ != nullptr && process_ == getpid()) guard_->Count(-1);
    }

    void Take(UnloadGuard& guard) {
      guard_ = &guard;
      process_ = getpid();
      guard.Count(1);
    }

   private:
    UnloadGuard* guard_ = nullptr;
    pid_t process_ = 0;
  };

  UnloadGuard() = default;
  UnloadGuard(const UnloadGuard&) = delete;
  UnloadGuard& operator=(const UnloadGuard&) = delete;

  [[gnu::visibility("hidden")]] ~UnloadGuard() {
    // At exit nothing is unmapped, and the thread that has a Hold may be the very one that is exiting.
    if (HoldsIn(state_.load()) == 0 || IsInExecutable() || IsInsideExit()) return;
    const DeferCancellation defer;
    // It polls, because a thread that woke it would still be using this object when it was unmapped.
    while (HoldsIn(state_.load()) != 0) usleep(200);
  }

 private:
  /// The holds of a parent process do not count in its child, which lacks the threads that would release them.
  static std::uint32_t HoldsIn(std::uint64_t state) {
    return static_cast<pid_t>(state >> 32) == getpid() ? static_cast<std::uint32_t>(state) : 0;
  }

  void Count(int change) {
    const std::uint64_t process = static_cast<std::uint64_t>(getpid()) << 32;
    std::uint64_t state = state_.load();
    while (!state_.compare_exchange_weak(state, process | (HoldsIn(state) + static_cast<std::uint32_t>(change)))) {
    }
  }

  std::atomic<std::uint64_t> state_{0};  // It has a process id, and then the number of that process's holds.
};

/// Each executable and shared object has its own. It is made before their other statics, and so destroyed after them.
[[gnu::visibility("hidden"), gnu::init_priority(101)]] inline UnloadGuard unload_guard_of_this_binary;

}  // namespace hotforge::detail

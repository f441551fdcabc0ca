#pragma once

#include <unistd.h>

#include <cstddef>
#include <hotforge/detail/process/process_hooks.hpp>
#include <memory>
#include <utility>
#include <vector>

namespace hotforge::detail {

/// Gives a thread's Readers back to their programs when the thread ends. Each thread has one, which only it uses.
class ThreadExit {
 public:
  /// Returns null once the thread's own has been destroyed. A Reader that the thread gets after that stays listed, and
  /// passes to the next thread with the same id.
  static ThreadExit* Get() {
    if (Ended()) return nullptr;
    thread_local ThreadExit instance;
    return &instance;
  }

  ThreadExit(const ThreadExit&) = delete;
  ThreadExit& operator=(const ThreadExit&) = delete;

  ~ThreadExit() {
    Ended() = true;
    // `exit` destroys its thread's locals before any static. An atexit handler would run only after the statics
    // that a compiler made later than the handler was set.
    if (gettid() == getpid()) ProcessHooks::CloseAll();
    for (const Claim& claim : claims_) {
      const auto cache = claim.cache.lock();
      const auto program = claim.program.lock();
      if (cache && program) cache->RemoveThread(*program, ThisThread());
    }
  }

  void Remember(std::weak_ptr<ProcessMember> cache, std::weak_ptr<ProgramRecord> program) {
    if (claims_.size() >= prune_at_) {
      std::erase_if(claims_, [](const Claim& claim) { return claim.program.expired(); });
      prune_at_ = 2 * claims_.size() + 8;
    }
    claims_.push_back({std::move(cache), std::move(program)});
  }

 private:
  struct Claim {
    std::weak_ptr<ProcessMember> cache;
    std::weak_ptr<ProgramRecord> program;
  };

  ThreadExit() = default;

  static bool& Ended() {
    thread_local bool ended = false;
    return ended;
  }

  std::vector<Claim> claims_;
  std::size_t prune_at_ = 0;
};

/// The main thread needs its ThreadExit even if it never calls a program itself.
inline const bool kMainThreadArmed = ThreadExit::Get() != nullptr;

}  // namespace hotforge::detail

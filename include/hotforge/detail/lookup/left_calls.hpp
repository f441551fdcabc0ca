#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <hotforge/detail/host/stack.hpp>
#include <hotforge/detail/lookup/reader.hpp>

namespace hotforge::detail {

/// Addresses at which no unfinished call can have its frame, since the code that is running now has them.
struct OwnFrames {
  /// Returns the frame `site`, which is asking, and the stack under the function that this is inlined into. That
  /// function must be Hotforge's own, and never inlined: a user's frame may hold a fiber's whole stack.
  [[gnu::always_inline]] static OwnFrames From(std::uintptr_t site) {
    // A signal handler needs this much, so every stack has it to spare. Anything lower may be another fiber's.
    constexpr std::uintptr_t kSpareBytes = 4096;
    return {site, {ThisFrame() - kSpareBytes, ThisFrame() + 1}};
  }

  [[nodiscard]] bool Contain(std::uintptr_t frame) const { return frame == site || stack.Contains(frame); }

  std::uintptr_t site;
  StackRange stack;
};

/// Finds one program's calls that were left without their destructors running, as by `longjmp`. Such a call would keep
/// its Reader and its code for ever. It *seems left* once other code has its stack frame, which cannot happen to a call
/// that is merely suspended on a fiber.
///
/// Some coroutines do share one stack, and copy their frames out and back. Their calls seem left, and then end after
/// all. So a Reader is not reused at once, and the first call that ends in that way turns all of this off.
///
/// `IsNew` is lock-free. The rest is called under the cache's lock.
class LeftCalls {
 public:
  /// A thread has this many Readers before it reuses any of a call that seems left.
  static constexpr std::size_t kReadersBeforeReuse = 64;

  /// Says whether `Note` would do anything.
  [[nodiscard]] bool IsNew(const Reader& reader, const OwnFrames& own) const {
    return !reader.is_idle() && own.Contain(reader.frame.load(std::memory_order_relaxed)) &&
           !reader.seems_left.load(std::memory_order_relaxed) && !frames_return_.load(std::memory_order_relaxed);
  }

  /// Marks the Reader if its call seems left.
  void Note(Reader& reader, const OwnFrames& own) const {
    if (!IsNew(reader, own)) return;
    reader.seems_left.store(true, std::memory_order_relaxed);
    reader.must_reclaim.store(true);  // So `NoteEnded` hears if the call ends after all.
  }

  /// Is told of each call that ends while its Reader has `must_reclaim`.
  void NoteEnded(Reader& reader) {
    if (reader.seems_left.exchange(false)) frames_return_.store(true);
  }

  /// Says whether the Reader's hazard pointer protects nothing.
  [[nodiscard]] bool WasLeft(const Reader& reader) const { return reader.seems_left.load() && !frames_return_.load(); }

  /// Makes the Reader idle, if its call was left.
  void Release(Reader& reader) const {
    if (!WasLeft(reader)) return;
    reader.seems_left.store(false);
    reader.must_reclaim.store(false);
    reader.hazard.store(nullptr);
  }

 private:
  std::atomic<bool> frames_return_{false};
};

}  // namespace hotforge::detail

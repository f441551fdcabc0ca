#pragma once

#include <absl/base/thread_annotations.h>
#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

#include <chrono>
#include <concepts>
#include <hotforge/detail/host/cancellation.hpp>
#include <memory>

#if defined(__SANITIZE_THREAD__)
#define HOTFORGE_TSAN 1
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define HOTFORGE_TSAN 1
#endif
#endif

#ifdef HOTFORGE_TSAN
#include <sanitizer/tsan_interface.h>
#endif

namespace hotforge::detail {

#ifdef HOTFORGE_TSAN
inline constexpr bool kThreadSanitizer = true;
inline void NoteAcquire(void* address) { __tsan_acquire(address); }
inline void NoteRelease(void* address) { __tsan_release(address); }
#else
inline constexpr bool kThreadSanitizer = false;
inline void NoteAcquire(void* /*address*/) {}
inline void NoteRelease(void* /*address*/) {}
#endif

/// An `absl::Mutex` with one condition variable. It is thread-safe. ThreadSanitizer cannot see into a prebuilt Abseil,
/// so this class tells it of each lock and unlock.
///
/// Under contention Abseil calls `nanosleep`, even to unlock. A thread must not be cancelled there.
class ABSL_LOCKABLE Mutex {
 public:
  Mutex() : mutex_() {}
  Mutex(const Mutex&) = delete;
  Mutex& operator=(const Mutex&) = delete;
  // This is all that Abseil's destructor would do here. A call of that destructor from a build without NDEBUG does not
  // link against a newer Abseil that was built with NDEBUG, such as conda-forge's.
  ~Mutex() { mutex_.ForgetDeadlockInfo(); }

  void Lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() {
    const DeferCancellation defer;
    LockByEitherName(mutex_);
    NoteAcquire(this);
  }

  void Unlock() ABSL_UNLOCK_FUNCTION() {
    const DeferCancellation defer;
    NoteRelease(this);
    UnlockByEitherName(mutex_);
  }

  void Wait() ABSL_EXCLUSIVE_LOCKS_REQUIRED(this) {
    const DeferCancellation defer;
    NoteRelease(this);
    changed_.Wait(&mutex_);
    NoteAcquire(this);
  }

  void WaitFor(std::chrono::nanoseconds timeout) ABSL_EXCLUSIVE_LOCKS_REQUIRED(this) {
    const DeferCancellation defer;
    NoteRelease(this);
    changed_.WaitWithTimeout(&mutex_, absl::FromChrono(timeout));
    NoteAcquire(this);
  }

  void NotifyOne() {
    const DeferCancellation defer;
    changed_.Signal();
  }

  void NotifyAll() {
    const DeferCancellation defer;
    changed_.SignalAll();
  }

  /// Unlocks in a forked child, where the threads that were queued on the mutex are gone.
  void ResetInChild() ABSL_UNLOCK_FUNCTION() ABSL_NO_THREAD_SAFETY_ANALYSIS {
    // A debug build of Abseil, such as Debian's, tracks locks under a global one that a lost thread may hold.
    absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
    std::construct_at(&mutex_);
    std::construct_at(&changed_);
  }

 private:
  // Abseil renamed these methods in 2025.
  static void LockByEitherName(std::same_as<absl::Mutex> auto& mutex) ABSL_NO_THREAD_SAFETY_ANALYSIS {
    if constexpr (requires { mutex.lock(); }) {
      mutex.lock();
    } else {
      mutex.Lock();
    }
  }
  static void UnlockByEitherName(std::same_as<absl::Mutex> auto& mutex) ABSL_NO_THREAD_SAFETY_ANALYSIS {
    if constexpr (requires { mutex.unlock(); }) {
      mutex.unlock();
    } else {
      mutex.Unlock();
    }
  }

  absl::CondVar changed_;
  // It comes last, or Clang would call its destructor in case a later member's constructor throws.
  union {
    absl::Mutex mutex_;  // NOLINT(readability-identifier-naming): it is private, as its union is.
  };
};

/// Holds a Mutex until the end of the scope.
class ABSL_SCOPED_LOCKABLE Locked {
 public:
  explicit Locked(Mutex& mutex) ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex) : mutex_(mutex) { mutex_.Lock(); }
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
  ~Locked() ABSL_UNLOCK_FUNCTION() { mutex_.Unlock(); }

 private:
  Mutex& mutex_;
};

}  // namespace hotforge::detail

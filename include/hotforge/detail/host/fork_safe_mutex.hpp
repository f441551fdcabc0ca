#pragma once

#include <pthread.h>

#include <hotforge/detail/base/never_freed.hpp>
#include <hotforge/detail/host/mutex.hpp>
#include <type_traits>

namespace hotforge::detail {

/// Returns the one mutex for the class `Owner`. A fork waits for it, so a child finds it free, and what it guards
/// whole. Take no other lock of Hotforge's under it. Call this once before any build can, since the first call is not
/// safe from a fork itself.
template <class Owner>
  requires std::is_class_v<Owner>
[[gnu::visibility("hidden")]] Mutex& ForkSafeMutex() {
  static Mutex& mutex = *[] {
    Mutex* made = NeverFreed(new Mutex());
    pthread_atfork([]() ABSL_NO_THREAD_SAFETY_ANALYSIS { ForkSafeMutex<Owner>().Lock(); },
                   []() ABSL_NO_THREAD_SAFETY_ANALYSIS { ForkSafeMutex<Owner>().Unlock(); },
                   []() ABSL_NO_THREAD_SAFETY_ANALYSIS { ForkSafeMutex<Owner>().ResetInChild(); });
    return made;
  }();
  return mutex;
}

}  // namespace hotforge::detail

#pragma once

#include <unistd.h>

#include <atomic>
#include <hotforge/detail/base/never_freed.hpp>
#include <hotforge/detail/process/process_hooks.hpp>

// The C++ ABI defines these. They have other names here, since standard libraries declare them in different ways.
extern "C" int HotforgeAtExit(void (*handler)(void*), void* argument, void* group) noexcept __asm__("__cxa_atexit");
extern "C" void HotforgeRunExitHandlers(void* group) __asm__("__cxa_finalize");
extern "C" int HotforgeAtThreadExit(void (*handler)(void*), void* argument, void* binary) noexcept
    __asm__("__cxa_thread_atexit");

namespace hotforge::detail {

/// Closes the caches as soon as the main thread starts to exit, before any static is destroyed. An atexit handler would
/// be too late for the statics that a compiler has made since the handler was set. It is thread-safe.
///
/// A `thread_local` is destroyed early enough, but would keep a shared object from ever being unloaded. So the thread
/// gets a function of the C library as its destructor, and that runs a group of exit handlers which holds only ours.
/// Unloading runs the same group, which leaves it empty.
class __attribute__((visibility("hidden"))) MainThreadExit {
 public:
  constexpr MainThreadExit() = default;
  MainThreadExit(const MainThreadExit&) = delete;
  MainThreadExit& operator=(const MainThreadExit&) = delete;
  ~MainThreadExit() {
    if (void* group = group_.load()) HotforgeRunExitHandlers(group);
  }

  /// This is called at start-up. Another thread may have loaded this code, or forked to become a child's main thread,
  /// so a thread's first call of a program calls it too.
  void ArmIfOnMainThread() {
    if (gettid() != getpid() || armed_thread_.exchange(ThisThread()) == ThisThread()) return;
    void* group = group_.load();
    if (group == nullptr) {
      group = NeverFreed(new char);  // Its address must never come to name another group.
      group_.store(group);
      HotforgeAtExit([](void*) { ProcessHooks::CloseAll(); }, nullptr, group);
    }
    HotforgeAtThreadExit(HotforgeRunExitHandlers, group, reinterpret_cast<void*>(HotforgeRunExitHandlers));
  }

 private:
  std::atomic<void*> group_{nullptr};
  std::atomic<ThreadId> armed_thread_{0};
};

// It is destroyed after the user's statics, whose initializers and destructors may call programs.
[[gnu::visibility("hidden"), gnu::init_priority(102)]] inline MainThreadExit main_thread_exit;
[[gnu::visibility("hidden")]] inline const bool kMainThreadIsArmed = (main_thread_exit.ArmIfOnMainThread(), true);

}  // namespace hotforge::detail

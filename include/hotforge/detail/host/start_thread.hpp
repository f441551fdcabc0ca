#pragma once

#include <pthread.h>

#include <csignal>
#include <optional>

namespace hotforge::detail {

/// Starts one of Hotforge's own threads, or returns nothing if the system refuses. Unlike `std::thread`, it never
/// throws.
inline std::optional<pthread_t> StartThread(void* (*main)(void*), void* argument) {
  // The host's signals are not for these threads, but a crash on one must still reach its handlers.
  sigset_t blocked{};
  sigset_t before{};
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGPROF}) sigdelset(&blocked, fault);
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  pthread_t thread{};
  const bool started = pthread_create(&thread, nullptr, main, argument) == 0;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return started ? std::optional(thread) : std::nullopt;
}

}  // namespace hotforge::detail

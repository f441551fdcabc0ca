#pragma once

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <csignal>
#include <optional>

namespace hotforge::detail {

/// Returns the cores of the main thread, which are what `taskset` calls the process's. The calling thread may be tied
/// to one of them. The set is empty if the system does not say.
inline cpu_set_t CoresOfProcess() {
  cpu_set_t cores{};
  sched_getaffinity(getpid(), sizeof cores, &cores);
  return cores;
}

/// Starts one of Hotforge's own threads, or returns nothing if the system refuses. Unlike `std::thread`, it never
/// throws.
inline std::optional<pthread_t> StartThread(void* (*main)(void*), void* argument) {
  // The host's signals are not for these threads, but a crash on one must still reach its handlers.
  sigset_t blocked{};
  sigset_t before{};
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGPROF}) sigdelset(&blocked, fault);
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  const cpu_set_t cores = CoresOfProcess();
  cpu_set_t callers{};
  sched_getaffinity(0, sizeof callers, &callers);
  pthread_attr_t on_any_core{};
  pthread_attr_init(&on_any_core);
  // A sandbox may end a process that chooses cores, or refuse the choice. So it is made only if the host has made one.
  if (!CPU_EQUAL(&cores, &callers)) pthread_attr_setaffinity_np(&on_any_core, sizeof cores, &cores);
  pthread_t thread{};
  const bool started = pthread_create(&thread, &on_any_core, main, argument) == 0 ||
                       pthread_create(&thread, nullptr, main, argument) == 0;
  pthread_attr_destroy(&on_any_core);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return started ? std::optional(thread) : std::nullopt;
}

}  // namespace hotforge::detail

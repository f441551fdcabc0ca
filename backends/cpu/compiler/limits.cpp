#include "limits.hpp"

#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <csignal>
#include <fstream>

namespace hotforge::cpu::detail {

void BecomeChildOfHost() {
  // Linux sends this signal whenever the thread that is the parent ends, and makes another the parent. So it must do no
  // harm while the host lives. It also wakes a process that has been stopped.
  static const pid_t kHost = getppid();
  std::signal(SIGCONT, [](int /*signal*/) {
    if (getppid() != kHost) _exit(0);
  });
  prctl(PR_SET_PDEATHSIG, SIGCONT);
  std::raise(SIGCONT);

  const rlimit none{0, 0};
  setrlimit(RLIMIT_CORE, &none);
  // The thread that started this process may be tied to one core, but any of the host's threads may send a job.
  if (cpu_set_t cores; sched_getaffinity(kHost, sizeof cores, &cores) == 0) sched_setaffinity(0, sizeof cores, &cores);
}

void LeaveAfter(std::chrono::seconds delay) {
  std::signal(SIGALRM, [](int /*signal*/) { _exit(0); });
  alarm(static_cast<unsigned>(std::min<std::chrono::seconds::rep>(delay.count(), INT_MAX)));
}

MemoryLimit::MemoryLimit() {
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  bytes_at_start_ = pages * static_cast<std::size_t>(getpagesize());
  getrlimit(RLIMIT_AS, &inherited_);
}

void MemoryLimit::Allow(std::size_t more_bytes) const {
  const rlim_t wanted = bytes_at_start_ + std::min(more_bytes, SIZE_MAX - bytes_at_start_);
  const rlimit limit{std::min(wanted, inherited_.rlim_cur), inherited_.rlim_max};
  setrlimit(RLIMIT_AS, &limit);
}

}  // namespace hotforge::cpu::detail

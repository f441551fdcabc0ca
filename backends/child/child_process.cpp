#include "child_process.hpp"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <hotforge/detail/base/text.hpp>
#include <hotforge/detail/host/fork_safe_mutex.hpp>
#include <system_error>
#include <vector>

#include "channel.hpp"

namespace hotforge::child {
namespace {

constexpr int kWaitByHandle = 3;  // This is P_PIDFD, which older C libraries lack.

absl::Status CannotStart(const std::string& path, int cause) {
  const bool may_pass = cause == EAGAIN || cause == ENOMEM || cause == EMFILE || cause == ENFILE || cause == ETXTBSY;
  return {may_pass ? absl::StatusCode::kResourceExhausted : absl::StatusCode::kFailedPrecondition,
          "the compiler " + detail::Escaped(path) + " cannot be started: " + std::generic_category().message(cause)};
}

/// A library that was preloaded for the host, such as a sanitizer's or a profiler's, is not meant for the child.
std::vector<char*> Environment() {
  std::vector<char*> variables;
  for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with("LD_PRELOAD=")) variables.push_back(*variable);
  }
  variables.push_back(nullptr);
  return variables;
}

/// Takes whichever of the numbers 0 to 2 are free, with descriptors that cannot be read or written. A host that has
/// closed its standard streams may still print, and that must not reach the child.
std::vector<Descriptor> OccupyStandardStreams() {
  std::vector<Descriptor> taken;
  do {
    taken.emplace_back(open("/", O_PATH | O_CLOEXEC));
  } while (0 <= taken.back().get() && taken.back().get() < STDERR_FILENO);
  return taken;
}

/// Returns 0, or the cause of the failure.
int Spawn(std::string path, std::string role, int socket, int output, pid_t& child) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawnattr_t settings;
  posix_spawnattr_init(&settings);
  const absl::Cleanup destroy = [&] {
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&settings);
  };
  int cause = posix_spawn_file_actions_adddup2(&files, socket, STDIN_FILENO);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    if (cause == 0) cause = posix_spawn_file_actions_adddup2(&files, output, stream);
  }
#if __GLIBC_PREREQ(2, 34)
  if (cause == 0) cause = posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
#endif

  // In a process group of its own, the child does not get the terminal's signals, which are the host's to handle.
  posix_spawnattr_setflags(&settings, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&settings, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&settings, &signals);
  std::array<char*, 3> arguments{path.data(), role.empty() ? nullptr : role.data(), nullptr};
  return cause != 0 ? cause
                    : posix_spawn(&child, path.c_str(), &files, &settings, arguments.data(), Environment().data());
}

}  // namespace

Patience::Patience(Duration limit, const Cancellation& given) : timeout(limit), cancellation(given) {
  deadline += std::min(timeout, Duration::max() - deadline.time_since_epoch());
}

void ChildProcess::Prepare() { detail::ForkSafeMutex<ChildProcess>(); }

absl::StatusOr<std::unique_ptr<ChildProcess>> ChildProcess::Start(const std::string& path, const std::string& role) {
  auto process = std::make_unique<ChildProcess>(path);
  // A fork must not copy the child's end of the socket, or that would stay open when the child died.
  const detail::Locked lock(detail::ForkSafeMutex<ChildProcess>());
  const std::vector<Descriptor> standard_streams = OccupyStandardStreams();
  std::array ends{-1, -1};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return CannotStart(path, errno);
  process->socket_ = Descriptor(ends[0]);
  const Descriptor socket(ends[1]);
  if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return CannotStart(path, errno);
  process->output_ = Descriptor(ends[0]);
  const Descriptor output(ends[1]);

  pid_t child = 0;
  if (const int cause = Spawn(path, role, socket.get(), output.get(), child); cause != 0)
    return CannotStart(path, cause);
  process->child_ = child;
  process->handle_ = Descriptor(static_cast<int>(syscall(SYS_pidfd_open, child, 0)));
  return process;
}

ChildProcess::~ChildProcess() {
  const detail::DeferCancellation defer;
  End();
}

bool ChildProcess::IsIdle() const {
  pollfd socket{socket_.get(), POLLIN, 0};
  return parent_ == getpid() && socket_.IsOpen() && output_.IsOpen() && poll(&socket, 1, 0) == 0;
}

absl::Status ChildProcess::Send(std::string_view message, const Patience& patience) {
  return SendMessage(socket_.get(), message, [&](short events) { return Await(events, patience); });
}

absl::StatusOr<std::string> ChildProcess::Receive(std::size_t most_bytes, const Patience& patience) {
  return ReceiveMessage(socket_.get(), most_bytes, [&](short events) { return Await(events, patience); });
}

void ChildProcess::ForgetWhatItPrinted() {
  ReadWhatItPrinted();
  printed_.clear();
}

ChildProcess::Ending ChildProcess::End() {
  const pid_t child = std::exchange(child_, 0);
  // Before Linux 6.9, a handle cannot be told from an epoll descriptor that has taken its number. The socket can.
  if (!socket_.IsOpen()) handle_.Forget();
  if (child == 0 || parent_ != getpid()) return {};
  siginfo_t info{};
  const auto wait = [&](int flags) {
    // Kernels before 5.3, and some sandboxes, give no handle.
    const bool by_handle = handle_.IsOpen();
    return TEMP_FAILURE_RETRY(waitid(by_handle ? static_cast<idtype_t>(kWaitByHandle) : P_PID,
                                     static_cast<id_t>(by_handle ? handle_.get() : child), &info, WEXITED | flags)) ==
           0;
  };
  if (!wait(WNOHANG | WNOWAIT) && errno == EINVAL) handle_ = Descriptor();  // Linux 5.3 cannot wait by a handle.
  Ending ending;
  if (wait(WNOHANG | WNOWAIT)) {
    // A host that has changed its user may not signal the child, which then leaves on finding its socket closed.
    const bool will_end = kill(-child, SIGKILL) == 0 || kill(child, SIGKILL) == 0;
    if (wait(will_end ? 0 : WNOHANG) && info.si_pid != 0)
      (info.si_code == CLD_EXITED ? ending.exit_code : ending.signal) = info.si_status;
  }
  if (output_.IsOpen()) ReadWhatItPrinted();
  ending.printed = std::move(printed_);
  return ending;
}

absl::Status ChildProcess::Await(short events, const Patience& patience) {
  constexpr std::chrono::milliseconds kLongestSleep(2);  // Nothing wakes this thread when the build is cancelled.
  if (patience.cancellation.is_requested()) return absl::CancelledError("");
  const auto left = patience.deadline - std::chrono::steady_clock::now();
  if (left <= left.zero()) return absl::DeadlineExceededError("");
  const timespec sleep{0, std::min<std::chrono::nanoseconds>(left, kLongestSleep).count()};
  pollfd socket{socket_.get(), events, 0};
  if (ppoll(&socket, 1, &sleep, nullptr) == 0) ReadWhatItPrinted();
  return absl::OkStatus();
}

/// The start says what went wrong, so the rest is dropped.
void ChildProcess::ReadWhatItPrinted() {
  constexpr std::size_t kMostKept = 1000;
  constexpr std::size_t kBytesInAPipe = 1 << 16;
  std::vector<char> bytes(kBytesInAPipe);
  const ssize_t count = read(output_.get(), bytes.data(), bytes.size());
  if (count > 0) printed_.append(bytes.data(), std::min(static_cast<std::size_t>(count), kMostKept - printed_.size()));
}

}  // namespace hotforge::child

#include "serve.hpp"

#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "channel.hpp"
#include "messages.hpp"

namespace hotforge::child {
namespace {

constexpr int kSocket = STDIN_FILENO;

absl::Status AwaitHost(short events) {
  pollfd socket{kSocket, events, 0};
  poll(&socket, 1, -1);
  return absl::OkStatus();
}

std::string ReceiveFromHost() {
  absl::StatusOr<std::string> message = ReceiveMessage(kSocket, SIZE_MAX, AwaitHost);
  if (!message.ok()) _exit(0);
  return *std::move(message);
}

/// Has this process end when its parent does, even if it has been stopped, and leave no core file.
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

/// Ends this process after that long, unless this is called again first.
void LeaveAfter(std::chrono::seconds delay) {
  std::signal(SIGALRM, [](int /*signal*/) { _exit(0); });
  alarm(static_cast<unsigned>(std::min<std::chrono::seconds::rep>(delay.count(), INT_MAX)));
}

}  // namespace

void GreetHost(const CompilerProgram& program, int argc, char** argv) {
  const std::string_view flag = argc == 2 ? argv[1] : "";
  if (struct stat input{};
      argc <= 2 && flag == program.role && fstat(kSocket, &input) == 0 && S_ISSOCK(input.st_mode)) {
    BecomeChildOfHost();
    return Send(program.Greeting());
  }
  if (flag == "--version") std::exit(std::puts(program.Greeting().c_str()) < 0 ? 1 : 0);
  std::fprintf(flag == "--help" ? stdout : stderr,
               "Usage: %s --version\nOtherwise it is started by a program that uses Hotforge, and compiles for that "
               "program.\n",
               program.name.c_str());
  std::exit(flag == "--help" ? 0 : 2);
}

void ServeOneJob(std::chrono::seconds idle_time,
                 absl::FunctionRef<absl::StatusOr<std::string>(std::string_view job)> compile) {
  LeaveAfter(idle_time);
  const std::string message = ReceiveFromHost();
  Job job;
  if (!wire::Decode(message, job)) std::abort();
  // The host keeps the deadline. This is in case it cannot, as when it has become another program.
  LeaveAfter(std::chrono::floor<std::chrono::seconds>(Duration(job.timeout)) + kUsualIdleTime);
  Send(wire::Encode(Reply{Reply::Kind::kStarted}));
  const absl::StatusOr<std::string> output = compile(job.bytes);
  Send(wire::Encode(output.ok()
                        ? Reply{Reply::Kind::kCompiled, *output}
                        : Reply{Reply::Kind::kFailed, std::string(output.status().message()), output.status().code()}));
}

std::string Ask(std::string question) {
  Send(wire::Encode(Reply{Reply::Kind::kQuestion, std::move(question)}));
  return ReceiveFromHost();
}

void Send(std::string_view message) {
  if (!SendMessage(kSocket, message, AwaitHost).ok()) _exit(0);
}

}  // namespace hotforge::child

// hotforge-compiler is the child process that compiles for a host. runtime/isolation/protocol.hpp has its messages.
#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/PrettyStackTrace.h>
#include <llvm/Support/Signals.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <hotforge/detail/host/run_compiler.hpp>
#include <string>
#include <string_view>

#include "exchange/compiler.hpp"
#include "isolation/channel.hpp"
#include "isolation/protocol.hpp"
#include "limits.hpp"

namespace hotforge::cpu::detail {
namespace {

constexpr int kSocket = STDIN_FILENO;
constexpr std::chrono::seconds kLongestIdleTime(5);

absl::Status Await(short events) {
  pollfd socket{kSocket, events, 0};
  poll(&socket, 1, -1);
  return absl::OkStatus();
}

// If the host has gone, these two end the process. It has nothing to save.

void Send(std::string_view message) {
  if (!SendMessage(kSocket, message, Await).ok()) _exit(0);
}

std::string Receive() {
  absl::StatusOr<std::string> message = ReceiveMessage(kSocket, SIZE_MAX, Await);
  if (!message.ok()) _exit(0);
  return *std::move(message);
}

/// A crash then prints what LLVM was doing, and running out of memory is told to the host.
void ReportFatalErrors() {
  llvm::setBugReportMsg("");
  llvm::EnablePrettyStackTrace();
  // LLVM's own handler would return, and so survive a signal that another process has sent.
  struct sigaction action{};
  action.sa_flags = static_cast<int>(SA_ONSTACK | SA_RESETHAND | SA_NODEFER);
  action.sa_handler = [](int signal) {
    llvm::sys::RunSignalHandlers();
    std::raise(signal);
  };
  for (const int signal : kCrashSignals) sigaction(signal, &action, nullptr);
  for (const int signal : {SIGQUIT, SIGXCPU, SIGXFSZ}) std::signal(signal, SIG_DFL);
  static const std::string kOutOfMemory = EncodeReply({.kind = Reply::Kind::kOutOfMemory});
  llvm::install_out_of_memory_new_handler();
  llvm::install_bad_alloc_error_handler([](void* /*unused*/, const char* /*reason*/, bool /*diagnose*/) {
    Send(kOutOfMemory);
    _exit(1);
  });
}

Reply Run(const std::string& message, const MemoryLimit& memory) {
  const llvm::PrettyStackTraceString doing("compiling");
  Job job;
  if (!DecodeJob(message, job)) llvm::report_fatal_error("the job is malformed");
  job.host.fetch_module = [](std::uint32_t module) {
    Send(EncodeReply({.kind = Reply::Kind::kNeedsModule, .module = module}));
    return Receive();
  };
  // The host keeps the deadline. This is in case it cannot, as when it has become another program.
  LeaveAfter(std::chrono::floor<std::chrono::seconds>(job.options.compile_timeout) + kLongestIdleTime);
  Send(EncodeReply({.kind = Reply::Kind::kStarted}));
  memory.Allow(job.options.max_compiler_bytes);
  absl::StatusOr<CompilerOutput> output = Compile(job.request, job.options, nullptr);
  memory.Allow(SIZE_MAX);
  if (output.ok()) return {.kind = Reply::Kind::kCompiled, .output = *std::move(output)};
  return {
      .kind = Reply::Kind::kFailed, .code = output.status().code(), .error = std::string(output.status().message())};
}

[[noreturn]] void Serve() {
  BecomeChildOfHost();
  ReportFatalErrors();
  Send(Greeting());
  hotforge::detail::RunCompiler([] {});  // This maps the compiler's stack, which no job is charged for.
  const MemoryLimit memory;
  for (;;) {
    LeaveAfter(kLongestIdleTime);
    Send(EncodeReply(Run(Receive(), memory)));
  }
}

}  // namespace
}  // namespace hotforge::cpu::detail

int main(int argc, char** argv) {
  namespace detail = hotforge::cpu::detail;
  if (struct stat input{}; argc == 1 && fstat(detail::kSocket, &input) == 0 && S_ISSOCK(input.st_mode)) detail::Serve();
  const std::string_view flag = argc == 2 ? argv[1] : "";
  if (flag == "--version") return std::puts(detail::Greeting().c_str()) < 0 ? 1 : 0;
  std::fputs(
      "Usage: hotforge-compiler --version\nOtherwise it is started by a program that uses Hotforge, and compiles for "
      "that program.\n",
      flag == "--help" ? stdout : stderr);
  return flag == "--help" ? 0 : 2;
}

// hotforge-compiler is the child process that compiles for a host. runtime/isolation/protocol.hpp has its messages.
#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/PrettyStackTrace.h>
#include <llvm/Support/Signals.h>
#include <unistd.h>

#include <csignal>
#include <hotforge/detail/host/run_compiler.hpp>
#include <string>
#include <string_view>

#include "child/serve.hpp"
#include "exchange/compiler.hpp"
#include "isolation/protocol.hpp"
#include "limits.hpp"

namespace hotforge::cpu::detail {
namespace {

/// Returns the reply for when memory runs out, since none can be made then.
std::string& OutOfMemoryReply() {
  static std::string reply;
  return reply;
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
  for (const int signal : child::kCrashSignals) sigaction(signal, &action, nullptr);
  for (const int signal : {SIGQUIT, SIGXCPU, SIGXFSZ}) std::signal(signal, SIG_DFL);
  llvm::install_out_of_memory_new_handler();
  llvm::install_bad_alloc_error_handler([](void* /*unused*/, const char* /*reason*/, bool /*diagnose*/) {
    child::Send(OutOfMemoryReply());
    _exit(1);
  });
}

absl::StatusOr<std::string> Run(std::string_view bytes, const MemoryLimit& memory) {
  const llvm::PrettyStackTraceString doing("compiling");
  Job job;
  if (!DecodeJob(bytes, child::Ask, job)) llvm::report_fatal_error("the job is malformed");
  OutOfMemoryReply() = wire::Encode(child::Reply{
      child::Reply::Kind::kOutOfMemory, "the compiler ran out of memory; cpu::Options::max_compiler_bytes is " +
                                            std::to_string(job.options.max_compiler_bytes)});
  memory.Allow(job.options.max_compiler_bytes);
  const auto reply = [&memory](const auto& output) -> absl::StatusOr<std::string> {
    memory.Allow(SIZE_MAX);
    if (!output.ok()) return output.status();
    return EncodeOutput(*output);
  };
  return job.exploration ? reply(Explore(job.request, job.options, *job.exploration))
                         : reply(Compile(job.request, job.options, nullptr));
}

[[noreturn]] void Serve() {
  ReportFatalErrors();
  hotforge::detail::RunCompiler([] {});  // This maps the compiler's stack, which no job is charged for.
  const MemoryLimit memory;
  for (;;) child::ServeOneJob(child::kUsualIdleTime, [&](std::string_view job) { return Run(job, memory); });
}

}  // namespace
}  // namespace hotforge::cpu::detail

int main(int argc, char** argv) {
  hotforge::child::GreetHost(hotforge::cpu::detail::TheCompilerProgram(), argc, argv);
  hotforge::cpu::detail::Serve();
}

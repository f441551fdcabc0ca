// hotforge-compiler is the child process that compiles for a host. runtime/isolation/protocol.hpp has its messages,
// and device/job.hpp has those for the CUDA backend.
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
#include "pipeline/device_steps.hpp"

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

absl::StatusOr<std::string> RunForCpu(std::string_view bytes, const MemoryLimit& memory) {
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

absl::StatusOr<std::string> RunForDevice(std::string_view bytes, const MemoryLimit& memory) {
  device::Job job;
  if (!wire::Decode(bytes, job)) llvm::report_fatal_error("the job is malformed");
  OutOfMemoryReply() = wire::Encode(child::Reply{child::Reply::Kind::kOutOfMemory, "the compiler ran out of memory"});
  memory.Allow(Options().max_compiler_bytes);
  const absl::StatusOr<device::Code> code = CompileForDevice(job);
  memory.Allow(SIZE_MAX);
  if (!code.ok()) return code.status();
  return wire::Encode(*code);
}

[[noreturn]] void Serve(absl::StatusOr<std::string> (*run)(std::string_view, const MemoryLimit&)) {
  ReportFatalErrors();
  hotforge::detail::RunCompiler([] {});  // This maps the compiler's stack, which no job is charged for.
  const MemoryLimit memory;
  for (;;) {
    child::ServeOneJob(child::kUsualIdleTime, [&](std::string_view job) {
      const llvm::PrettyStackTraceString doing("compiling");
      return run(job, memory);
    });
  }
}

}  // namespace
}  // namespace hotforge::cpu::detail

int main(int argc, char** argv) {
  namespace detail = hotforge::cpu::detail;
  const hotforge::child::CompilerProgram for_device = hotforge::device::CompilerProgram();
  const bool is_for_device = argc == 2 && argv[1] == for_device.role;
  hotforge::child::GreetHost(is_for_device ? for_device : detail::TheCompilerProgram(), argc, argv);
  detail::Serve(is_for_device ? detail::RunForDevice : detail::RunForCpu);
}

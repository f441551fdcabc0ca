// hotforge-nvrtc is the child process that runs NVRTC for a host. src/compile/child_nvrtc.hpp has its messages.
#include <chrono>
#include <hotforge/detail/host/run_compiler.hpp>
#include <string>
#include <string_view>

#include "child/serve.hpp"
#include "compile/child_nvrtc.hpp"
#include "compile/precompiled_headers.hpp"

namespace hotforge::cuda::detail {
namespace {

/// Does the jobs of one backend, which all name the same library.
class NvrtcServer {
 public:
  /// Precompiled headers are of no use to another process, and take seconds to make again.
  [[nodiscard]] std::chrono::seconds idle_time() const {
    return precompiled_.empty() ? child::kUsualIdleTime : std::chrono::minutes(10);
  }

  absl::StatusOr<std::string> Run(std::string_view bytes) {
    NvrtcJob job;
    if (!DecodeJob(bytes, job)) return absl::InternalError("the job is malformed");
    NvrtcOutput output;
    hotforge::detail::RunCompiler([&] {
      output.status = nvrtc_.name == job.name ? absl::OkStatus() : Open(job);
      if (output.status.ok()) output = precompiled_.Run(nvrtc_, std::move(job.input), false);
    });
    return EncodeOutput(output);
  }

 private:
  absl::Status Open(const NvrtcJob& job) {
    if (absl::Status status = nvrtc_.Open(job.library); !status.ok()) return status;
    if (nvrtc_.name != job.name)
      return absl::FailedPreconditionError(job.library + " has been replaced since this program loaded it");
    nvrtc_.PrepareToRun();
    return absl::OkStatus();
  }

  Nvrtc nvrtc_;
  PrecompiledHeaders precompiled_;
};

}  // namespace
}  // namespace hotforge::cuda::detail

int main(int argc, char** argv) {
  hotforge::child::GreetHost(hotforge::cuda::detail::NvrtcProgram(), argc, argv);
  hotforge::cuda::detail::NvrtcServer server;
  for (;;) hotforge::child::ServeOneJob(server.idle_time(), [&](std::string_view job) { return server.Run(job); });
}

#include "compiler.hpp"

#include <absl/strings/str_cat.h>

#include <hotforge/detail/base/parts.hpp>

#include "assemble.hpp"
#include "headers/header_file.hpp"
#include "headers/shared_state.hpp"
#include "ptx/ptx_kernel.hpp"
#include "ptx/shared_variables.hpp"
#include "ptx/variable_uses.hpp"

namespace hotforge::cuda::detail {
namespace {

using hotforge::detail::JoinParts;
using hotforge::detail::Locked;

constexpr std::size_t kMostHints = 1024;

std::unique_ptr<child::CompilerPool> ChildrenFor(const Options& options) {
  if (!options.isolate) return nullptr;
  auto children = std::make_unique<child::CompilerPool>(NvrtcProgram(), options.compiler);
  return options.compiler.empty() && !children->FindsCompiler() ? nullptr : std::move(children);
}

/// Reads what a launch needs from NVRTC's output, and takes the variables out of its image.
absl::StatusOr<Compiled> Finish(const NvrtcOutput& output, const PtxModule& module, bool is_cubin,
                                const std::vector<std::string>& flags, RunNvrtc run) {
  Compiled compiled{is_cubin ? output.cubin : output.ptx, output.symbol};
  if (compiled.image.empty()) return absl::InvalidArgumentError("NVRTC produced no code; check Options::flags");
  const absl::StatusOr<KernelNeeds> needs = NeedsOf(module, output.symbol);
  if (!needs.ok()) return needs.status();
  compiled.needs = *needs;
  absl::StatusOr<SharedVariables> shared = ShareVariables(module, output.variables);
  if (!shared.ok()) return shared.status();
  if (shared->variables.empty()) return compiled;
  NvrtcOutput assembled = is_cubin ? run(InputToAssemble(shared->body, flags)) : NvrtcOutput();
  if (!assembled.status.ok()) return assembled.status;
  compiled.image = is_cubin ? std::move(assembled.cubin) : shared->header + shared->body;
  compiled.variables = std::move(shared->variables);
  return compiled;
}

}  // namespace

Compiler::Compiler(Toolchain chosen, const Options& options)
    : toolchain(std::move(chosen)), flags(options.flags), children(ChildrenFor(options)), kernels(toolchain, options) {
  if (!children) toolchain.nvrtc->PrepareToRun();
}

absl::StatusOr<HeaderSet> Compiler::HeadersOf(const Lowered& unit) const {
  return FindHeaders(
      {unit.text, unit.source.headers, unit.source.include_directories, toolchain.nvrtc->toolkit_folders, flags});
}

absl::StatusOr<Compiled> Compiler::Compile(const Lowered& unit, const HeaderSet& headers, RunNvrtc run) {
  if (!toolchain.can_compile.ok()) return toolchain.can_compile;
  const std::string key =
      DigestOf(JoinParts({unit.text, unit.source.kernel, std::to_string(unit.parameter_count), headers.version}));
  Hint hint;
  {
    const Locked lock(CompilesMutex());
    if (const auto found = hints_.find(key); found != hints_.end() && NeedsWrapper(unit)) hint = found->second;
  }
  std::vector<std::string> all_flags = flags;
  all_flags.push_back("--gpu-architecture=" + toolchain.architecture);
  Attempts attempts(*toolchain.nvrtc, all_flags, unit, headers, run);
  const NvrtcOutput output = NeedsWrapper(unit) ? attempts.WithWrapper(hint) : attempts.AsItIs();
  if (!output.status.ok())
    return absl::Status(output.status.code(), absl::StrCat(output.status.message(), headers.note));

  const PtxModule module(std::string_view(output.ptx).substr(0, output.ptx.find('\0')));
  if (!unit.constants.empty() && WritesStaticLocal(module)) {
    const bool is_wrapped = NeedsWrapper(unit) && hint.layout != Layout::kNoWrapper;
    const absl::Status alone = is_wrapped ? absl::InvalidArgumentError("") : attempts.WithoutConstants().status;
    if (absl::IsInvalidArgument(alone)) {
      return absl::InvalidArgumentError(
          "signatures cannot share a static local variable, since constants may remove its uses; declare it outside "
          "the function, with __device__");
    }
    if (!alone.ok()) return alone;
  }
  absl::StatusOr<Compiled> compiled = Finish(output, module, toolchain.architecture.starts_with("sm_"), all_flags, run);
  if (!compiled.ok()) return compiled;
  if (hint.layout == Layout::kNoWrapper) {
    compiled->warning =
        "the kernel's parameters could not be made constants, so only hotforge::argN is folded: " + hint.why_no_wrapper;
  }
  const Locked lock(CompilesMutex());
  if (hints_.size() == kMostHints) hints_.clear();
  if (NeedsWrapper(unit)) hints_[key] = std::move(hint);
  return compiled;
}

}  // namespace hotforge::cuda::detail

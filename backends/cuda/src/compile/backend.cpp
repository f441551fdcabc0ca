#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <array>
#include <hotforge/cuda/backend.hpp>
#include <hotforge/detail/base/text.hpp>

#include "built/records.hpp"
#include "compiler.hpp"
#include "deadline.hpp"
#include "driver/context.hpp"
#include "headers/directives.hpp"
#include "headers/shared_state.hpp"
#include "source_digest.hpp"

namespace hotforge::cuda {
namespace {

using hotforge::detail::Locked;
using hotforge::detail::Quoted;
using FoundHeaders = std::shared_ptr<const absl::StatusOr<detail::HeaderSet>>;

absl::Status CheckFlag(const std::string& flag) {
  constexpr std::array kRefused{"-I",   "--include-path", "-include", "--pre-include", "-arch", "--gpu-architecture",
                                "-pch", "--pch",          "-use-pch", "--use-pch"};
  if (std::ranges::none_of(kRefused, [&](const char* start) { return flag.starts_with(start); }))
    return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("the flag ", Quoted(flag), " is refused; use Source::include_directories or Options::architecture"));
}

absl::Status AddText(absl::StatusOr<std::string> text, const Specialization& spec, detail::Lowered& unit) {
  if (!text.ok()) return text.status();
  unit.text = detail::WithoutByteOrderMark(*std::move(text));
  unit.text.erase(unit.text.find_last_not_of('\0') + 1);
  if (unit.text.find('\0') != std::string::npos) {
    return absl::InvalidArgumentError("the source is not UTF-8 text: it has NUL bytes, as UTF-16 does");
  }
  return detail::AddConstants(spec, unit);
}

/// `in_identity` is null unless the code is for a store.
absl::StatusOr<detail::Compiled> CompileCuda(detail::Compiler& compiler, const detail::Lowered& unit,
                                             const FoundHeaders& in_identity, const child::Patience& patience,
                                             detail::RunNvrtc run) {
  if (unit.source.built) return compiler.kernels.Compile(unit, patience, run);
  const absl::StatusOr<detail::HeaderSet> headers = in_identity ? *in_identity : compiler.HeadersOf(unit);
  if (!headers.ok()) return headers.status();
  absl::StatusOr<detail::Compiled> compiled = compiler.Compile(unit, *headers, run);
  // NVRTC reads the files itself, so its code may not be what the identity says.
  if (in_identity && compiler.HeadersOf(unit).value_or(detail::HeaderSet()).version != headers->version)
    return absl::AbortedError("a header changed during the compile");
  return compiled;
}

}  // namespace

absl::StatusOr<Backend> Backend::Create(const Device& device, Options options) {
  return Make(device.context_, std::move(options));
}

absl::StatusOr<Backend> Backend::CreateOffline(Options options) { return Make(nullptr, std::move(options)); }

absl::StatusOr<Backend> Backend::Make(std::shared_ptr<detail::Context> context, Options options) {
  const hotforge::detail::DeferCancellation defer;
  detail::CompilesMutex();  // Its first use must come before any build.
  absl::StatusOr<detail::Toolchain> toolchain =
      detail::ChooseToolchain(context ? &context->properties : nullptr, options);
  absl::Status status = toolchain.status();
  for (const std::string& flag : options.flags) status.Update(CheckFlag(flag));
  if (options.compile_timeout <= Duration::zero()) {
    status.Update(
        absl::InvalidArgumentError("compile_timeout must be more than 0; for no limit, give Duration::max()"));
  }
  if (!status.ok()) return status;

  // With this flag NVRTC would read other headers than the identity has.
  std::erase_if(options.flags,
                [](const std::string& flag) { return flag == "--no-source-include" || flag == "-no-source-include"; });
  if (options.fast_math || !options.contract)
    options.flags.insert(options.flags.begin(), options.fast_math ? "--use_fast_math" : "--fmad=false");
  options.flags.insert(options.flags.begin(), "--std=c++20");
  Backend backend;
  backend.context_ = std::move(context);
  backend.compiler_ = std::make_shared<detail::Compiler>(*std::move(toolchain), options);
  backend.compile_timeout_ = options.compile_timeout;
  backend.max_load_delay_ = options.max_load_delay;
  return backend;
}

absl::StatusOr<Backend::Unit> Backend::Lower(const Source& source, const Specialization& spec) {
  if (!source.write && !source.built) {
    return absl::InvalidArgumentError(
        "the source is empty; make one with FromCuda or FromPtx, or give Define what FromKernel returns");
  }
  if (source.shared_memory_carveout < -1 || source.shared_memory_carveout > 100) {
    return absl::InvalidArgumentError("shared_memory_carveout must be a percentage, or -1");
  }
  detail::Lowered unit{source,
                       {},
                       source.variables.table_,
                       {source.shared_memory_carveout, source.cooperative, detail::KeyedBlockOf(spec)}};
  // A unit may outlive the binary that these are in.
  unit.source.write = nullptr;
  unit.source.tiling = nullptr;
  absl::Status status;
  if (source.built) {
    detail::AddFacts(spec, unit);
  } else {
    status = AddText(source.write(spec), spec, unit);
  }
  if (status.ok() && source.tiling) status = detail::AddTiling(source.tiling(spec), unit.launch);
  if (!status.ok()) return status;
  return std::make_shared<const detail::Lowered>(std::move(unit));
}

// The constants are left out, since they follow from the key. The kernel's parameters that they go to do not.
Fields Backend::Fingerprint(const Unit& unit) const {
  if (unit->source.built) return compiler_->kernels.Fingerprint(*unit);
  Fields fields{{unit->source.is_ptx ? "ptx" : "text", unit->text},
                {"kernel", unit->source.kernel},
                {"launch", unit->launch.ToString()}};
  if (const std::vector<std::string>& names = unit->variables->host_names; !names.empty())
    fields["variables"] = absl::StrJoin(names, "; ");
  if (unit->source.is_ptx) {
    if (context_)
      fields["driver"] =
          absl::StrCat(context_->properties.driver_version, " for sm_", context_->properties.compute_capability);
    return fields;
  }
  std::string& folded = fields["folded parameters"];
  for (const detail::KnownBytes& known : unit->known) absl::StrAppend(&folded, known.parameter, " ");
  absl::StrAppend(&folded, "of ", unit->parameter_count);

  const hotforge::detail::DeferCancellation defer;
  const auto headers = std::make_shared<const absl::StatusOr<detail::HeaderSet>>(compiler_->HeadersOf(*unit));
  // No record has the second field, so the build goes on to `Emit`, which returns the error.
  fields.merge(headers->ok() ? Fields((*headers)->identity) : Fields{{"error", headers->status().ToString()}});
  const Locked lock(detail::CompilesMutex());
  unit->headers = headers;
  return fields;
}

Fields Backend::Target() const {
  const auto quoted = [](std::string* out, const std::string& flag) { out->append(Quoted(flag)); };
  return {{"compiler", compiler_->toolchain.nvrtc->name},
          {"backend", HOTFORGE_CUDA_DIGEST},
          {"architecture", compiler_->toolchain.architecture},
          {"flags", absl::StrJoin(compiler_->flags, " ", quoted)}};
}

absl::StatusOr<detail::Compiled> Backend::CompileByDeadline(const Unit& unit, const Cancellation& cancellation) const {
  const hotforge::detail::DeferCancellation defer;
  FoundHeaders in_identity;
  {
    const Locked lock(detail::CompilesMutex());
    in_identity = unit->headers;
  }
  if (CompilesInAnotherProcess(unit->source)) {
    const child::Patience patience(compile_timeout_, cancellation);
    return CompileCuda(*compiler_, *unit, in_identity, patience, [&](detail::NvrtcInput input) {
      return detail::RunInChild(*compiler_->children, *compiler_->toolchain.nvrtc, std::move(input), patience);
    });
  }
  const auto result = std::make_shared<absl::StatusOr<detail::Compiled>>();
  const auto compile = [=, compiler = compiler_, timeout = compile_timeout_,
                        context = unit->source.is_ptx ? context_ : nullptr](const std::atomic<bool>& given_up) {
    const auto run = [&](detail::NvrtcInput input) {
      return compiler->precompiled.Run(*compiler->toolchain.nvrtc, std::move(input), given_up);
    };
    const Cancellation never;
    *result = context ? detail::CompilePtx(*unit, *context)
                      : CompileCuda(*compiler, *unit, in_identity, {timeout, never}, run);
  };
  if (absl::Status status = detail::RunWithin(compile_timeout_, compile); !status.ok()) return status;
  return std::move(*result);
}

bool Backend::CompilesInAnotherProcess(const Source& source) const { return compiler_->children && !source.is_ptx; }

absl::StatusOr<Artifact> Backend::Emit(const Unit& unit, const Specialization& /*spec*/,
                                       const Cancellation& cancellation) const {
  if (unit->source.is_ptx && !context_)
    return absl::FailedPreconditionError("the driver compiles PTX, so it needs a device");
  absl::StatusOr<detail::Compiled> compiled = CompileByDeadline(unit, cancellation);
  if (!compiled.ok()) return compiled.status();
  compiled->launch = unit->launch;
  return compiled->ToArtifact();
}

absl::StatusOr<Executable> Backend::Load(const Artifact& artifact, const Specialization& spec, const Unit& unit,
                                         absl::FunctionRef<bool()> may_wait) const {
  if (!context_) return absl::UnavailableError("an offline backend cannot load code; warm up with store_only");
  std::optional<detail::Compiled> code = detail::Compiled::FromArtifact(artifact);
  if (!code) return absl::DataLossError("the artifact is not one of this backend's");
  const hotforge::detail::DeferCancellation defer;
  absl::StatusOr<std::shared_ptr<const detail::Module>> module;
  const std::shared_ptr<const detail::BuiltKernel>& built = unit->source.built;
  // Code for one size of block has been bounded to allow it.
  const auto as_built =
      built && !unit->launch.block ? std::make_shared<const detail::KernelAsBuilt>(unit->source) : nullptr;
  const auto load = [&] {
    context_->unloader.UnloadUnused();
    absl::StatusOr<detail::StorageRefs> variables = built
                                                        ? detail::VariablesOfProgram(*built, code->variables, *context_)
                                                        : unit->variables->Bind(context_, code->variables);
    module =
        variables.ok()
            ? detail::LoadModule(*context_, {spec.ToString(), *std::move(code), *std::move(variables), built, as_built})
            : variables.status();
  };
  context_->idle_loads.Run(load, may_wait, max_load_delay_);
  if (!module.ok()) return module.status();
  return Executable(context_, *std::move(module));
}

}  // namespace hotforge::cuda

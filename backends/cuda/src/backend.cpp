#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <array>
#include <hotforge/cuda/backend.hpp>
#include <hotforge/detail/base/parts.hpp>
#include <hotforge/detail/base/run_compiler.hpp>
#include <hotforge/detail/base/text.hpp>

#include "codegen.hpp"
#include "context.hpp"
#include "source_digest.hpp"

namespace hotforge::cuda {
namespace {

using hotforge::detail::Quoted;

/// Chooses what to compile for: the device's own architecture if NVRTC supports it, or else the nearest older one. If
/// that is of an older generation, its cubins would not run, so the choice is PTX for the driver to finish.
absl::StatusOr<std::string> ArchitectureFor(int capability, const std::vector<int>& supported) {
  const auto above = std::ranges::upper_bound(supported, capability);
  if (above == supported.begin()) {
    return absl::FailedPreconditionError(
        absl::StrCat("this NVRTC no longer supports sm_", capability, "; use an older one"));
  }
  const int nearest = *std::prev(above);
  return absl::StrCat(nearest / 10 == capability / 10 ? "sm_" : "compute_", nearest);
}

absl::Status CheckArchitecture(std::string_view name, const std::vector<int>& supported) {
  const std::string_view plain = name.substr(0, name.size() - (name.ends_with('a') || name.ends_with('f') ? 1 : 0));
  if (std::ranges::any_of(supported, [&](int number) { return plain == absl::StrCat("sm_", number); }))
    return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("the architecture ", Quoted(name), " is none of sm_", absl::StrJoin(supported, ", sm_")));
}

absl::Status CheckFlag(const std::string& flag) {
  constexpr std::array kRefused{"-I",   "--include-path", "-include", "--pre-include", "-arch", "--gpu-architecture",
                                "-pch", "--pch",          "-use-pch", "--use-pch"};
  if (std::ranges::none_of(kRefused, [&](const char* start) { return flag.starts_with(start); }))
    return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("the flag ", Quoted(flag), " is refused; use Source::include_directories or Options::architecture"));
}

}  // namespace

absl::StatusOr<Backend> Backend::Create(const Device& device, Options options) {
  return Make(device.context_, std::move(options));
}

absl::StatusOr<Backend> Backend::CreateOffline(Options options) { return Make(nullptr, std::move(options)); }

absl::StatusOr<Backend> Backend::Make(std::shared_ptr<detail::Context> context, Options options) {
  const absl::StatusOr<detail::CompilerFacts> compiler = detail::DescribeNvrtc();
  if (!compiler.ok()) return compiler.status();
  const bool automatic = context != nullptr && options.architecture.empty();
  const absl::StatusOr<std::string> architecture =
      automatic ? ArchitectureFor(context->facts.compute_capability, compiler->architectures) : options.architecture;
  absl::Status status =
      automatic ? architecture.status() : CheckArchitecture(options.architecture, compiler->architectures);
  for (const std::string& flag : options.flags) status.Update(CheckFlag(flag));
  if (!status.ok()) return status;

  Backend backend;
  backend.context_ = std::move(context);
  backend.compiler_ = compiler->version;
  backend.architecture_ = *architecture;
  backend.flags_ = {"--std=c++20", options.fast_math  ? "--use_fast_math"
                                   : options.contract ? "--fmad=true"
                                                      : "--fmad=false"};
  backend.flags_.insert(backend.flags_.end(), options.flags.begin(), options.flags.end());
  return backend;
}

absl::StatusOr<Backend::Unit> Backend::Lower(const Source& source, const Specialization& spec) {
  if (!source.write) return absl::InvalidArgumentError("the source is empty; make one with FromCuda or FromPtx");
  if (source.shared_memory_carveout < -1 || source.shared_memory_carveout > 100) {
    return absl::InvalidArgumentError("shared_memory_carveout must be a percentage, or -1");
  }
  absl::StatusOr<std::string> text = source.write(spec);
  if (!text.ok()) return text.status();
  Unit unit{
      detail::WithoutByteOrderMark(*std::move(text)), source.kernel, source.is_ptx, {}, source.shared_memory_carveout};
  if (unit.text.find('\0') < unit.text.find_last_not_of('\0')) {
    return absl::InvalidArgumentError("the source is not UTF-8 text: it has NUL bytes, as UTF-16 does");
  }
  if (source.is_ptx) return unit;
  absl::StatusOr<std::string> constants = detail::WriteConstants(spec);
  if (!constants.ok()) return constants.status();
  unit.headers.emplace(detail::kConstantsHeader, *std::move(constants));
  if (absl::Status status = detail::GatherHeaders(source, unit); !status.ok()) return status;
  return unit;
}

// The fields hold whole texts and not digests, because this backend links no hashing library. The constants header is
// left out, since it follows from the key.
Fields Backend::Fingerprint(const Unit& unit) const {
  Fields fields{{unit.is_ptx ? "ptx" : "text", unit.text},
                {"kernel", unit.kernel},
                {"shared_memory_carveout", std::to_string(unit.shared_memory_carveout)}};
  for (const auto& [name, text] : unit.headers) {
    if (name != detail::kConstantsHeader) fields.emplace("header " + name, text);
  }
  if (unit.is_ptx && context_) {
    fields["driver"] = absl::StrCat(context_->facts.driver_version, " for sm_", context_->facts.compute_capability);
  }
  return fields;
}

Fields Backend::Target() const {
  const auto quoted = [](std::string* out, const std::string& flag) { out->append(Quoted(flag)); };
  return {{"compiler", compiler_},
          {"backend", HOTFORGE_CUDA_DIGEST},
          {"architecture", architecture_},
          {"flags", absl::StrJoin(flags_, " ", quoted)}};
}

absl::StatusOr<Artifact> Backend::Emit(const Unit& unit, const Specialization& /*spec*/) const {
  if (unit.is_ptx && !context_) return absl::FailedPreconditionError("the driver compiles PTX, so it needs a device");
  absl::StatusOr<detail::Compiled> compiled;
  hotforge::detail::RunCompiler([&] {
    compiled = unit.is_ptx ? detail::CompilePtx(unit, *context_) : detail::CompileCuda(unit, architecture_, flags_);
  });
  if (!compiled.ok()) return compiled.status();
  return hotforge::detail::JoinParts({compiled->image, compiled->kernel, std::to_string(unit.shared_memory_carveout)});
}

absl::StatusOr<Executable> Backend::Load(const Artifact& artifact, const Specialization& spec) const {
  if (!context_) return absl::UnavailableError("an offline backend cannot load code; warm up with store_only");
  const auto parts = hotforge::detail::SplitParts<3>(artifact);
  int carveout = 0;
  if (!parts || !absl::SimpleAtoi(std::string((*parts)[2]), &carveout))
    return absl::DataLossError("the artifact is not one of this backend's");
  const hotforge::detail::DeferCancellation defer;
  auto module =
      detail::LoadModule(*context_, {spec.ToString(), std::string((*parts)[0])}, std::string((*parts)[1]), carveout);
  if (!module.ok()) return module.status();
  return Executable(context_, *std::move(module));
}

}  // namespace hotforge::cuda

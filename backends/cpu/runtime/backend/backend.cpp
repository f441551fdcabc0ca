#include <hotforge/cpu/backend.hpp>
#include <hotforge/detail/host/cancellation.hpp>
#include <optional>

#include "exchange/compiler.hpp"
#include "exchange/names.hpp"
#include "explore.hpp"
#include "host/machine.hpp"
#include "identity.hpp"
#include "isolation/protocol.hpp"
#include "load/loader.hpp"
#include "sampler.hpp"
#include "symbols.hpp"

namespace hotforge::cpu {
namespace {

bool ShowsModule(const Options& options) { return options.before_optimization || options.after_optimization; }

absl::Status CheckOptions(const Options& options) {
  if (options.optimization_level < 0 || options.optimization_level > 3) {
    return absl::InvalidArgumentError("optimization_level is " + std::to_string(options.optimization_level) +
                                      "; use 0, 1, 2 or 3");
  }
  if (options.compile_timeout <= Duration::zero() || options.max_compiler_bytes == 0) {
    return absl::InvalidArgumentError(
        "compile_timeout and max_compiler_bytes must be more than 0; for no limit, give the type's largest value");
  }
  if (!detail::HasLlvm() && ShowsModule(options)) {
    return absl::InvalidArgumentError(
        "the hooks before_optimization and after_optimization cannot see a module in another process; use keep_ir, or "
        "link hotforge-cpu");
  }
  return detail::PrepareCompiler(options);
}

}  // namespace

/// What all copies of a Backend have in common. It is thread-safe.
struct Backend::Shared {
  explicit Shared(Options given)
      : options(std::move(given)),
        target(detail::IdentityOf(options)),
        compilers(options.isolate
                      ? std::make_unique<child::CompilerPool>(detail::TheCompilerProgram(), options.compiler)
                      : nullptr) {}

  Options options;
  Fields target;
  std::unique_ptr<child::CompilerPool> compilers;  // It is null if compiles run in this process.
};

absl::StatusOr<Backend> Backend::Create(Options options) {
  const hotforge::detail::DeferCancellation defer;
  options.isolate = !detail::HasLlvm() || (options.isolate && !ShowsModule(options));
  if (options.target_cpu == "native") options.target_cpu.clear();
  if (absl::Status status = CheckOptions(options); !status.ok()) return status;
  detail::PrepareToLoad();
  return Backend(std::make_shared<const Shared>(std::move(options)));
}

absl::Status Backend::CheckCanLoad() { return detail::CodePages::CheckAllowed(); }

// A callback uses LLVM in this process.
bool Backend::CompilesInAnotherProcess(const Source& source) const {
  return shared_->options.isolate && !std::holds_alternative<detail::CallbackSource>(source.source_->value);
}

absl::StatusOr<Backend::Unit> Backend::Lower(const Source& source, const Specialization& spec) const {
  return detail::Lower(source.source_, spec, shared_->options);
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): the concept calls it on an object.
Fields Backend::Fingerprint(const Unit& unit) const { return detail::IdentityOf(*unit); }

Fields Backend::Target() const { return shared_->target; }

absl::StatusOr<Artifact> Backend::Emit(Unit& unit, const Specialization& spec, const Cancellation& cancellation) const {
  const Options& options = shared_->options;
  detail::Request& request = unit->request;
  request.may_add_permanent_code = detail::HasRoomForPermanentCode();
  request.absent_features = detail::ThisMachine().absent_features;
  absl::StatusOr<detail::CompilerOutput> output =
      options.isolate ? detail::CompileInChild(*shared_->compilers, request, options, cancellation)
                      : detail::Compile(request, options, &spec);
  if (!output.ok()) return output.status();
  if (options.after_codegen) options.after_codegen(output->object, spec);
  return std::move(output->artifact);
}

absl::StatusOr<detail::Outline> Backend::HotforgeExplore(const Source& source, const Specialization& spec,
                                                         hotforge::detail::LiveMemory& memory,
                                                         const Cancellation& cancellation) const {
  const absl::StatusOr<Unit> unit = Lower(source, spec);
  if (!unit.ok()) return unit.status();
  const Options& options = shared_->options;
  const detail::Request& request = (*unit)->request;
  return detail::ExploreHost(**unit, spec, memory, [&](const detail::Exploration& exploration) {
    return options.isolate ? detail::ExploreInChild(*shared_->compilers, request, options, exploration, cancellation)
                           : detail::Explore(request, options, exploration);
  });
}

absl::StatusOr<Executable> Backend::Load(const Artifact& artifact, const Specialization& spec, const Unit& unit) const {
  std::optional<detail::Compiled> compiled = detail::FromArtifact(artifact);
  if (!compiled) return absl::DataLossError("the artifact is damaged, or is not one of this backend's");
  const Options& options = shared_->options;
  if (const std::string missing = detail::MissingFeature(compiled->features); !missing.empty()) {
    return absl::FailedPreconditionError("code for " + options.target_cpu +
                                         " cannot run on this machine, which lacks " + missing +
                                         "; leave target_cpu empty");
  }
  const hotforge::detail::DeferCancellation defer;
  std::vector<const void*> addresses;
  for (const detail::AddressInConstant& listed : unit->addresses) addresses.push_back(listed.address);
  std::shared_ptr<detail::Sampler> sampler;
  auto code = detail::Load(*compiled, spec, options, [&](std::string_view name) -> const void* {
    if (unit->kernel() != nullptr && detail::Sampler::Defines(name)) {
      if (!sampler)
        sampler = std::make_shared<detail::Sampler>(*unit->kernel(), spec, options.max_specialized_instructions);
      return sampler->Find(name);
    }
    if (name == detail::kAddressesName) return static_cast<const void*>(addresses.data());
    return name == detail::kSpecializationName ? &spec : detail::FindSymbol(name, options, *unit, *compiled);
  });
  if (!code.ok()) return code.status();
  (*code)->addresses = std::move(addresses);
  (*code)->imported = unit->loop_part;
  if (sampler) (*code)->imported = sampler, (*code)->is_sampling = &sampler->is_active();
  if (detail::HotPaths* paths = detail::HotPaths::Of(spec)) paths->adapter = (*code)->adapter;
  const hotforge::detail::Form* form = hotforge::detail::KeyAccess::FormOf(spec);
  if (form != nullptr && form->outline() != nullptr) (*code)->not_folded.insert(0, form->outline()->remarks);
  return Executable(*std::move(code));
}

}  // namespace hotforge::cpu

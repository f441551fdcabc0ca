#include <bit>
#include <hotforge/cpu/backend.hpp>
#include <hotforge/detail/base/cancellation.hpp>

#include "compiler.hpp"
#include "identity.hpp"
#include "loader.hpp"
#include "symbols.hpp"

namespace hotforge::cpu {
namespace {

absl::Status LowerKernel(const detail::KernelSource& kernel, const Specialization& spec, detail::Lowered& unit) {
  unit.slots = kernel.fill_slots(spec);
  std::vector<detail::AddressInConstant> addresses;
  std::map<std::uint64_t, std::uint64_t> ranks;
  for (detail::SlotValue& slot : unit.slots) {
    hotforge::detail::ForEachFact(slot.facts, [&](std::size_t /*node*/, hotforge::detail::Fact fact) {
      if (!fact.is_address() || !ranks.try_emplace(fact.value(), ranks.size()).second) return;
      addresses.push_back(
          {std::bit_cast<const char*>(fact.value()), fact.kind() == hotforge::detail::FactKind::kVtable});
    });
    hotforge::detail::RankAddresses(slot.facts, ranks);
  }
  unit.embedded = kernel.image->embedded;
  if (unit.embedded != nullptr) return absl::OkStatus();
  if (addresses.empty()) {
    const absl::StatusOr<const detail::HostGraph*> host = unit.source->Host();
    unit.host = host.value_or(nullptr);
    return host.status();
  }
  absl::StatusOr<detail::HostGraph> host = detail::WalkHost(kernel.image->locate(), addresses);
  if (!host.ok()) return host.status();
  unit.own_host = std::make_unique<const detail::HostGraph>(*std::move(host));
  unit.host = unit.own_host.get();
  return absl::OkStatus();
}

}  // namespace

/// What all copies of a Backend have in common. It is immutable.
struct Backend::Shared {
  Options options;
  detail::Target target;
};

absl::StatusOr<Backend> Backend::Create(Options options) {
  const hotforge::detail::DeferCancellation defer;
  auto target = detail::DescribeTarget(options);
  if (!target.ok()) return target.status();
  detail::PrepareToLoad();
  return Backend(std::make_shared<const Shared>(Shared{std::move(options), *std::move(target)}));
}

absl::Status Backend::Check(hotforge::detail::CanLoad /*unused*/) { return detail::CodePages::CheckAllowed(); }

absl::StatusOr<Backend::Unit> Backend::Lower(const Source& source, const Specialization& spec) const {
  auto unit = std::make_shared<detail::Lowered>();
  unit->source = source.source_;
  if (const detail::KernelSource* kernel = unit->kernel()) {
    if (absl::Status status = LowerKernel(*kernel, spec, *unit); !status.ok()) return status;
  } else if (const detail::CallbackSource* callback = unit->callback()) {
    auto ir = detail::RunCallback(*callback, spec, shared_->target, shared_->options);
    if (!ir.ok()) return ir.status();
    unit->ir = *std::move(ir);
  }
  return unit;
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): the concept calls it on an object.
Fields Backend::Fingerprint(const Unit& unit) const { return detail::IdentityOf(*unit); }

Fields Backend::Target() const { return detail::IdentityOf(shared_->target, shared_->options); }

absl::StatusOr<Artifact> Backend::Emit(Unit& unit, const Specialization& spec) const {
  const Options& options = shared_->options;
  unit->may_add_permanent_code = detail::HasRoomForPermanentCode();
  const absl::StatusOr<detail::Compiled> compiled = detail::Compile(*unit, spec, shared_->target, options);
  if (!compiled.ok()) return compiled.status();
  if (options.after_codegen) options.after_codegen(compiled->object, spec);
  return detail::ToArtifact(*compiled);
}

absl::StatusOr<Executable> Backend::Load(const Artifact& artifact, const Specialization& spec, const Unit& unit) const {
  const detail::Target& target = shared_->target;
  if (!target.missing_feature.empty()) {
    return absl::FailedPreconditionError("code for " + target.cpu + " cannot run on this machine, which lacks " +
                                         target.missing_feature + "; leave target_cpu empty");
  }
  std::optional<detail::Compiled> compiled = detail::FromArtifact(artifact);
  if (!compiled) return absl::DataLossError("the artifact is not one of this backend's");
  const hotforge::detail::DeferCancellation defer;
  const Options& options = shared_->options;
  auto code = detail::Load(*compiled, spec, options,
                           [&](std::string_view name) { return detail::FindSymbol(name, options, *unit, *compiled); });
  if (!code.ok()) return code.status();
  return Executable(*std::move(code));
}

}  // namespace hotforge::cpu

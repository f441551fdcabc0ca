#include "unit.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <optional>
#include <span>

#include "exchange/compiler.hpp"
#include "host/walk.hpp"
#include "hot_paths.hpp"

namespace hotforge::cpu::detail {
namespace {

using hotforge::detail::KeyAccess;

Request::Argument ArgumentOf(const Specialization& spec, std::size_t parameter) {
  const Parameter& declared = spec.declaration().parameters[parameter];
  Request::Argument argument;
  argument.is_constant = declared.keyed == Keyed::kValue && spec.IsKnown(parameter);
  argument.is_graph = KeyAccess::NotesOf(spec, parameter) != nullptr;
  if (argument.is_constant && declared.type.form == ValueType::Form::kScalar) {
    argument.scalar = *hotforge::detail::Node(KeyAccess::Words(spec, parameter).data()).body();
  }
  return argument;
}

void ListAddresses(std::span<const std::uint64_t> facts, std::map<std::uint64_t, std::uint64_t>& ranks,
                   std::vector<AddressInConstant>& addresses) {
  using hotforge::detail::FactKind;
  std::optional<std::uint64_t> place;  // This is the rank of the current node's address, if a fact gives that.
  hotforge::detail::ForEachFact(facts, [&](std::size_t /*node*/, hotforge::detail::Fact fact) {
    if (fact.is_address() && ranks.try_emplace(fact.value(), ranks.size()).second) {
      addresses.push_back({std::bit_cast<const char*>(fact.value()), fact.kind()});
    }
    if (fact.kind() == FactKind::kNode || fact.kind() == FactKind::kPlace) {
      place = fact.is_address() ? std::optional(ranks[fact.value()]) : std::nullopt;
    } else if (place) {
      addresses[*place].begin = std::min(addresses[*place].begin, fact.offset());
      addresses[*place].end = std::max(addresses[*place].end, fact.offset() + static_cast<std::int64_t>(fact.size()));
    }
  });
}

/// A `Stable` argument has its hot cells in its outline, which may have come from a store.
void ApplyProfile(const Specialization& spec, Request& request) {
  const HotPaths* const paths = HotPaths::Of(spec);
  const hotforge::detail::Form* const form = KeyAccess::FormOf(spec);
  request.is_cut_short = form != nullptr && form->outline() != nullptr && form->outline()->is_cut_short;
  request.may_sample = request.guarding != Request::Guarding::kAllAndCount && paths == nullptr;
  for (std::size_t parameter = 0; Request::Argument & argument : request.arguments) {
    if (paths != nullptr) argument.hot_cells = paths->cells[parameter];
    if (const auto* object = KeyAccess::IsStable(spec, parameter) ? KeyAccess::ObjectOf(spec, parameter) : nullptr)
      argument.hot_cells = object->hot_cells;
    request.may_sample &= argument.hot_cells.empty();
    ++parameter;
  }
}

absl::Status LowerKernel(const KernelSource& kernel, const Specialization& spec, Lowered& unit) {
  Request& request = unit.request;
  request.has_callable = kernel.callable != nullptr;
  request.slots = kernel.fill_slots(spec);
  std::vector<AddressInConstant>& addresses = unit.addresses;
  std::map<std::uint64_t, std::uint64_t> ranks;
  for (std::size_t parameter = 0; SlotValue & slot : request.slots) {
    if (KeyAccess::IsStable(spec, parameter)) {
      const std::span<const std::uint64_t> facts = KeyAccess::OutlineOf(spec, parameter);
      slot.facts.assign(facts.begin(), facts.end());
    }
    ListAddresses(slot.facts, ranks, addresses);
    hotforge::detail::RankAddresses(slot.facts, ranks);
    ++parameter;
  }
  request.kind = Request::Kind::kKernel;
  ApplyProfile(spec, request);
  if (addresses.empty()) {
    const absl::StatusOr<const HostGraph*> host = unit.source->Host();
    request.host = host.value_or(nullptr);
    return host.status();
  }
  auto host = HostWalk::Run(kernel.locate(), addresses);
  if (!host.ok()) return host.status();
  unit.own_host = std::make_unique<const HostGraph>(std::move((*host)->graph));
  request.host = unit.own_host.get();
  return absl::OkStatus();
}

absl::Status LowerLoop(const LoopSource& loop, const Specialization& spec, Lowered& unit) {
  unit.loop_part = loop.find(spec.Constant<std::uint32_t>(0));
  if (!unit.loop_part) return absl::CancelledError("that guest code no longer runs");
  Request& request = unit.request;
  request.kind = Request::Kind::kLoop;
  request.code = unit.loop_part->profile;
  request.function = spec.name();
  const absl::StatusOr<const HostGraph*> host = unit.source->Host();
  request.host = host.value_or(nullptr);
  return host.status();
}

}  // namespace

absl::StatusOr<std::shared_ptr<Lowered>> Lower(std::shared_ptr<const AnySource> source, const Specialization& spec,
                                               const Options& options) {
  auto unit = std::make_shared<Lowered>();
  unit->source = std::move(source);
  Request& request = unit->request;
  request.declaration = spec.declaration();
  for (std::size_t i = 0; i < request.declaration.parameters.size(); ++i)
    request.arguments.push_back(ArgumentOf(spec, i));

  const auto* loop = std::get_if<LoopSource>(&unit->source->value);
  if (unit->kernel() != nullptr || loop != nullptr) {
    if (KeyAccess::IsDistrusted(spec)) request.guarding = Request::Guarding::kAll;
    if (options.guards_until_exit != nullptr) request.guarding = Request::Guarding::kAllAndCount;
    if (absl::Status status =
            loop != nullptr ? LowerLoop(*loop, spec, *unit) : LowerKernel(*unit->kernel(), spec, *unit);
        !status.ok())
      return status;
  } else if (const auto* module = std::get_if<ModuleSource>(&unit->source->value)) {
    request.kind = Request::Kind::kModule;
    request.code = module->bytes;
    request.function = module->function;
  } else {
    absl::StatusOr<std::string> emitted =
        RunCallback(std::get<CallbackSource>(unit->source->value), spec, request, options);
    if (!emitted.ok()) return emitted.status();
    request.kind = Request::Kind::kEmitted;
    request.code = unit->emitted = *std::move(emitted);
  }
  return unit;
}

}  // namespace hotforge::cpu::detail

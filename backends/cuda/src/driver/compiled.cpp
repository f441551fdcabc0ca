#include "compiled.hpp"

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "child/wire.hpp"

namespace hotforge::wire {

using cuda::Dim3;
using cuda::detail::Compiled;
using cuda::detail::KernelNeeds;
using cuda::detail::LaunchSettings;
using cuda::detail::Variable;

template <>
inline constexpr std::tuple kMembers<Dim3>{&Dim3::x, &Dim3::y, &Dim3::z};
template <>
inline constexpr std::tuple kMembers<LaunchSettings>{&LaunchSettings::carveout, &LaunchSettings::cooperative,
                                                     &LaunchSettings::block, &LaunchSettings::tile,
                                                     &LaunchSettings::shared_bytes};
template <>
inline constexpr std::tuple kMembers<KernelNeeds>{&KernelNeeds::parameter_count, &KernelNeeds::cluster,
                                                  &KernelNeeds::needs_cluster, &KernelNeeds::syncs_grid};
template <>
inline constexpr std::tuple kMembers<Variable::Link>{&Variable::Link::offset, &Variable::Link::size,
                                                     &Variable::Link::target, &Variable::Link::addend,
                                                     &Variable::Link::shift};
template <>
inline constexpr std::tuple kMembers<Variable>{&Variable::name,    &Variable::definition, &Variable::use,
                                               &Variable::size,    &Variable::alignment,  &Variable::is_managed,
                                               &Variable::initial, &Variable::links};
template <>
inline constexpr std::tuple kMembers<Compiled>{
    &Compiled::image, &Compiled::kernel,    &Compiled::warning,           &Compiled::launch,
    &Compiled::needs, &Compiled::variables, &Compiled::unread_parameters, &Compiled::not_folded};

}  // namespace hotforge::wire

namespace hotforge::cuda::detail {

std::string LaunchSettings::ToString() const {
  std::string text = std::to_string(carveout);
  if (block) absl::StrAppend(&text, " ", block->x, " ", block->y, " ", block->z);
  if (tile) absl::StrAppend(&text, " ", tile->x, " ", tile->y, " ", tile->z, " ", shared_bytes);
  if (cooperative) text += *cooperative ? " cooperative" : " not cooperative";
  return text;
}

absl::Status AddTiling(const Tiling& tiling, LaunchSettings& launch) {
  if (launch.block) return absl::InvalidArgumentError("a tiling already fixes the block; declare a plain Launch");
  if (std::min({tiling.tile.x, tiling.tile.y, tiling.tile.z}) < 1)
    return absl::InvalidArgumentError("a tiling's tile must be at least 1 in each dimension");
  launch = {launch.carveout, launch.cooperative, tiling.block, tiling.tile, tiling.shared_bytes};
  return absl::OkStatus();
}

Artifact Compiled::ToArtifact() const { return wire::Encode(*this); }

std::optional<Compiled> Compiled::FromArtifact(std::string_view artifact) {
  Compiled compiled;
  const auto can_divide = [](const std::optional<Dim3>& size) {
    return !size || std::min({size->x, size->y, size->z}) > 0;
  };
  const auto is_sound = [&](const Variable& variable) {
    const auto fits = [&](const Variable::Link& link) {
      return link.size <= sizeof link.addend && link.offset < variable.initial.size() &&
             link.size <= variable.initial.size() - link.offset && link.target < compiled.variables.size() &&
             0 <= link.shift && link.shift < 64;
    };
    return variable.alignment > 0 && variable.initial.size() <= variable.size &&
           std::ranges::all_of(variable.links, fits);
  };
  if (!wire::Decode(artifact, compiled) || !can_divide(compiled.launch.tile) || !can_divide(compiled.needs.cluster) ||
      !std::ranges::all_of(compiled.variables, is_sound)) {
    return std::nullopt;
  }
  return compiled;
}

}  // namespace hotforge::cuda::detail

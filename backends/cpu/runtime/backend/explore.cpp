#include "explore.hpp"

#include <bit>

#include "host/walk.hpp"
#include "hot_paths.hpp"

namespace hotforge::cpu::detail {

absl::StatusOr<Outline> ExploreHost(Lowered& unit, const Specialization& spec, hotforge::detail::LiveMemory& memory,
                                    absl::FunctionRef<absl::StatusOr<Outline>(const Exploration&)> explore) {
  const hotforge::detail::Form& form = *hotforge::detail::KeyAccess::FormOf(spec);
  if (unit.kernel() == nullptr) return Outline{std::vector<hotforge::detail::ObjectOutline>(form.arguments.size()), {}};
  const auto walked = HostWalk::Run(unit.kernel()->locate(), unit.addresses);
  if (!walked.ok()) return walked.status();
  HostWalk& walk = **walked;
  unit.request.host = &walk.graph;

  const HotPaths* const paths = HotPaths::Of(spec);
  Exploration exploration{
      .roots = {},
      .place = form.place(),
      .varying = {form.varying.names.begin(), form.varying.names.end()},
      .hot = paths != nullptr ? paths->addresses : std::vector<std::uint64_t>(),
      .read_only = walk.read_only,
      .code = walk.code,
      .read_page = [&memory](std::uintptr_t page) { return memory.PageAt(page); },
      .add_function = [&walk](std::uintptr_t address) { return walk.AddFunction(std::bit_cast<const void*>(address)); },
  };
  for (const hotforge::detail::StableArgument& argument : form.arguments) exploration.roots.push_back(argument.root());
  return explore(exploration);
}

}  // namespace hotforge::cpu::detail

#include "explorer.hpp"

#include <llvm/IR/Module.h>

#include "live_objects.hpp"
#include "outliner.hpp"

namespace hotforge::cpu::detail::specializer {

hotforge::detail::Outline ExploreObjects(llvm::Function& adapter, ConstantMemory memory, const Budget& budget,
                                         const Exploration& exploration, HostCode& host) {
  LiveObjects live(exploration, memory, host);
  const Suspects none(memory);
  const Evaluator evaluator(adapter.getParent()->getDataLayout(), memory, none, host, &live);
  Planner planner(evaluator, host, /*is_first_run=*/true);
  std::vector<Known> arguments(adapter.arg_size());
  for (const ConstantMemory::Graph& graph : memory.graphs())
    arguments[graph.argument] = memory.AddressOf(graph.first_node);
  const auto reads_data = [&live](const Version& root) {
    bool found = false;
    for (const Version* version : VersionsFrom(root)) {
      for (const BlockCopy* copy : version->reached) {
        for (const Write& write : copy->writes) found |= !write.reaches_children && live.NoteWrite(write);
      }
    }
    return found;
  };
  hotforge::detail::Outline outline =
      MakeOutline(planner.PlanUntilSettled(adapter, arguments, budget, reads_data), memory, live);
  outline.is_cut_short = planner.has_met_budget() && budget.IsStrainedBy(live.bytes_read()) && !live.has_profile();
  return outline;
}

}  // namespace hotforge::cpu::detail::specializer

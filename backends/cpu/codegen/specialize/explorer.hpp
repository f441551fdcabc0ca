#pragma once

#include <hotforge/detail/graph/outline.hpp>

#include "base/host_code.hpp"
#include "constant_memory.hpp"
#include "exchange/exploration.hpp"
#include "planner.hpp"

namespace hotforge::cpu::detail::specializer {

/// Plans the adapter as the Specializer would, but on the live `Stable` objects, and returns the facts that steer the
/// plans. It writes no code. The facts become part of the key, and a compile then guards each that it uses, so nothing
/// that an exploration reads or decides can make code wrong.
///
/// `memory` has the other constants, and a root with no facts for each `Stable` argument.
hotforge::detail::Outline ExploreObjects(llvm::Function& adapter, ConstantMemory memory, const Budget& budget,
                                         const Exploration& exploration, HostCode& host);

}  // namespace hotforge::cpu::detail::specializer

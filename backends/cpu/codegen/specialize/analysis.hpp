#pragma once

#include "planner.hpp"
#include "version.hpp"

namespace hotforge::cpu::detail::specializer {

/// Fills in a version's plan, by following every path through its function that can be taken.
///
/// A block has a copy for each set of values of the context. All other values that come into a copy keep only what is
/// true on every edge, and a copy is evaluated again whenever that becomes less. So the plan is right for any context,
/// and the context decides only how much is known.
///
/// The context starts empty. When a load from constant data loses its address at the second pass of a loop, what the
/// address is computed from joins the context, and the analysis starts again. In a bytecode loop that finds the program
/// counter, and a jump backwards then meets a copy that exists already. Past a budget, a value that has varied
/// leaves the context for good, so the analysis always ends.
void Analyze(Version& version, Planner& planner);

}  // namespace hotforge::cpu::detail::specializer

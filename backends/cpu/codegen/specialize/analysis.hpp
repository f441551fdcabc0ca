#pragma once

#include "planner.hpp"
#include "version.hpp"

namespace hotforge::cpu::detail::specializer {

/// Fills in a version's plan by abstract interpretation of the function, following only the edges that can be taken.
///
/// A block has a copy for each valuation of the context. Every other input of a copy is the meet over the incoming
/// edges, and the copy is evaluated again whenever an input descends in the lattice, until a fixed point. So the plan
/// is sound for any context, and the context decides only the precision.
///
/// A function's first context is empty. When the address of a load from constant data becomes inexact in the second
/// iteration of a loop, the backward slice of the address joins the context, with the cells that the slice loads, and
/// the analysis restarts. In a bytecode loop that rule finds the program counter, and a backward jump then reaches an
/// existing copy.
///
/// Past a budget, a value that has varied leaves the context, which leaves one loop of a nest a loop. If nothing would
/// then be unrolled at all, the analysis *spills* instead: the copies that have fitted stay, and each edge that would
/// need another goes to a generic copy of its block. Either way it always terminates.
///
/// Under a profile, a copy is *cold* if it reads a cell that the profile never saw read, or if it only follows a cold
/// copy. A cold copy adds no code: its calls pass no constants, and its edges go to copies that exist, or else to one
/// that is generic in the innermost loop. So a tree's cold paths share one walk of that tree, and rejoin the folded
/// code at the next tree. A cold copy that several edges could share is *abandoned* for that generic copy.
void Analyze(Version& version, Planner& planner);

}  // namespace hotforge::cpu::detail::specializer

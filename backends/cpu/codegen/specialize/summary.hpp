#pragma once

#include "evaluator.hpp"
#include "version.hpp"

namespace hotforge::cpu::detail::specializer {

/// Completes a plan whose copies have reached their fixed point: it finds the copies that are still reachable, and sums
/// up for callers what those cost, return and gain.
void Summarize(Version& version, const Evaluator& evaluator);

}  // namespace hotforge::cpu::detail::specializer

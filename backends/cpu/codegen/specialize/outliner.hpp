#pragma once

#include <hotforge/detail/graph/outline.hpp>

#include "live_objects.hpp"
#include "version.hpp"

namespace hotforge::cpu::detail::specializer {

/// Returns those of an exploration's reads that *steer* its plans, as facts. A value steers if it decides a branch, a
/// callee, a place in a local variable, or the next position in the program. So does each value that it was computed
/// from, and each pointer on the way to a read that steers.
///
///     case kNumber: return node->number;
///     case kAdd: return Eval(node->left) + Eval(node->right);
///
/// Here the operators and the children steer, and `number` does not. A load costs less than a guard, and the code then
/// serves all trees of one form. A fixed node needs no guards, so all that is read of one is kept. `root` is null if
/// the adapter has no plan.
hotforge::detail::Outline MakeOutline(const Version* root, const ConstantMemory& memory, LiveObjects& live);

}  // namespace hotforge::cpu::detail::specializer

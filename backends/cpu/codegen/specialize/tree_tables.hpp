#pragma once

#include <llvm/IR/Module.h>

#include <cstddef>

namespace hotforge::cpu::detail::specializer {

/// Replaces the decision trees of a module that has at least `least_tests` tests by walks of private tables, which have
/// no branch on data. No branch predictor can learn that many tests, and their code would not fit the processor's
/// cache.
///
///     if (row[3] > 1.5) { if (row[7] > 0.2) sum += 4; else ... } else ...
///
///     for (level = 0, i = 1; level < depth; ++level) i = 2 * i + (row[offsets[i]] > thresholds[i]);
///     sum += leaves[i];
///
/// A walk loads only what its path would load: below a shallow leaf, it repeats the last test. Each step waits for the
/// one before, so up to eight trees that follow one another, and have one depth, are walked in step.
///
/// A tree stays as it is unless its leaves compute the same thing apart from constants, and have no effects.
void WalkTreesByTables(llvm::Module& module, std::size_t least_tests = 512);

/// Says whether a function has such a walk. The walks of a group look like the lanes of a vector, but are slower as
/// one.
bool WalksTrees(const llvm::Function& function);

}  // namespace hotforge::cpu::detail::specializer

#pragma once

#include <hotforge/cpu/options.hpp>

#include "base/workspace.hpp"

namespace hotforge::cpu::detail {

/// Cuts a whole module down to what the adapter reaches, and fits it to the target and the options.
void Prepare(Workspace& workspace, const Options& options);

/// Sets one function's attributes, and the rules of its floating point, as the options say.
void FitToOptions(llvm::Function& function, const Options& options);

}  // namespace hotforge::cpu::detail

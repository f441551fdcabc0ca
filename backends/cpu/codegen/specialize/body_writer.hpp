#pragma once

#include "writer.hpp"

namespace hotforge::cpu::detail::specializer {

/// Gives an empty function one block for each of the plan's copies, with the instructions whose results are not known.
/// It decides nothing: all that it knows is in the plan.
void WriteBody(const Version& version, llvm::Function& function, Writer& writer);

}  // namespace hotforge::cpu::detail::specializer

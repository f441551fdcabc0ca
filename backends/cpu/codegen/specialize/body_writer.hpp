#pragma once

#include "writer.hpp"

namespace hotforge::cpu::detail::specializer {

/// Writes a version's residual code into an empty function: one block for each reachable copy, without the pure
/// instructions whose results are rematerializable. The plan has made every decision about what folds.
void WriteBody(const Version& version, llvm::Function& function, Writer& writer);

}  // namespace hotforge::cpu::detail::specializer

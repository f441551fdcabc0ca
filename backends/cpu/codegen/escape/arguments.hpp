#pragma once

#include <llvm/IR/Module.h>

#include <cstddef>
#include <hotforge/declaration.hpp>
#include <vector>

namespace hotforge::cpu::detail {

/// Code can be unloaded, so the address of its copy of a constant argument must not outlive a call. Where that address
/// may be kept, this makes the code use the caller's data. It returns the parameters for which that cannot be done, and
/// which must therefore not be folded.
std::vector<std::size_t> ReturnArgumentsToCaller(llvm::Module& module, const Declaration& declaration);

}  // namespace hotforge::cpu::detail

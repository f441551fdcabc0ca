#pragma once

#include <llvm/IR/Use.h>

#include <optional>
#include <string>

#include "constant_memory.hpp"
#include "known.hpp"

// These functions look at an operand that points into a node, in an instruction other than a load.
namespace hotforge::cpu::detail::specializer {

/// Returns a fact that the instruction would overwrite through this operand.
std::optional<Fact> FactWrittenThrough(const llvm::Use& use, KnownOf known_of, const ConstantMemory& memory);

/// Returns every byte that a call such as `memcmp` can read through this operand, if all are known. A constant copy of
/// the bytes can then replace the operand, and LLVM can fold or expand the call.
std::optional<std::string> BytesReadThrough(const llvm::Use& use, KnownOf known_of, const ConstantMemory& memory);

}  // namespace hotforge::cpu::detail::specializer

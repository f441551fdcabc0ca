#pragma once

#include <llvm/IR/Use.h>

#include <optional>
#include <string>

#include "evaluator.hpp"

namespace hotforge::cpu::detail::specializer {

/// Returns every byte that a call such as `memcmp` can read through this operand, if all are known. A constant copy of
/// the bytes can then replace the operand, and LLVM can fold or expand the call.
std::optional<std::string> BytesReadThrough(const llvm::Use& use, KnownOf known_of, const Evaluator& evaluator);

}  // namespace hotforge::cpu::detail::specializer

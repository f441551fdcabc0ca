#pragma once

#include <llvm/IR/InstrTypes.h>

#include <optional>

#include "context.hpp"
#include "effects.hpp"
#include "planner.hpp"

namespace hotforge::cpu::detail::specializer {

/// A *fork* starts an OpenMP region. Its arguments are a location, a count, the region, and the region's own arguments.
/// The region takes two thread numbers ahead of those, so each of them has the position of the operand after it.
inline constexpr unsigned kCountInFork = 1;
inline constexpr unsigned kRegionInFork = 2;
bool IsFork(const llvm::Value& callee);

/// Plans the version that a call leads to, if the call passes anything worth knowing, and applies what that version
/// does. It returns the result, or nothing for a call that stays opaque. A fork is a call of its region.
std::optional<Known> PlanCall(llvm::CallBase& call, llvm::ArrayRef<Known> operands, const Original& caller,
                              BlockCopy& copy, Planner& planner, Context& context, Effects& effects);

}  // namespace hotforge::cpu::detail::specializer

#pragma once

#include <hotforge/cpu/options.hpp>
#include <memory>
#include <string>

#include "exchange/compiled.hpp"
#include "exchange/exploration.hpp"
#include "exchange/request.hpp"
#include "specializer.hpp"

namespace hotforge::cpu::detail {

/// `size` is that of the constant data. Only the depth has a fixed limit, which is what the compiler's stack holds.
specializer::Budget BudgetFor(std::size_t size, const Options& options);

/// Returns a specializer for the request's constant arguments, or null if nothing is to be optimized. The arguments
/// must outlive the specializer.
std::unique_ptr<specializer::Specializer> SpecializerFor(const Workspace& workspace, const Request& request,
                                                         const Options& options, HostCode& host);

/// Returns the facts that steer the adapter in the request's `Stable` arguments.
hotforge::detail::Outline ExploreArguments(llvm::Function& adapter, const Request& request, const Options& options,
                                           const Exploration& exploration, HostCode& host);

/// Fills in `not_folded` and `warning` of `compiled`. `specializer` may be null. `unoptimized` is empty, or names a
/// function of this compile that the host built without optimization.
void ExplainFolding(const Request& request, const Options& options, const specializer::Specializer* specializer,
                    const std::string& unoptimized, Compiled& compiled);

}  // namespace hotforge::cpu::detail

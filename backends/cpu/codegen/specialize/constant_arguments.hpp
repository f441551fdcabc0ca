#pragma once

#include <hotforge/cpu/options.hpp>
#include <memory>
#include <string>

#include "exchange/compiled.hpp"
#include "exchange/request.hpp"
#include "specializer.hpp"

namespace hotforge::cpu::detail {

/// Returns a specializer for the request's constant arguments. It returns null if those are only numbers, or if the
/// options turn it off. `request` and `host` must outlive it.
std::unique_ptr<specializer::Specializer> SpecializerFor(const Request& request, const Options& options,
                                                         HostCode& host);

/// Fills in `not_folded` and `warning`. `specializer` may be null. `unoptimized` names a function that the host built
/// without optimization, if the compile met one.
void ExplainFolding(const Request& request, const specializer::Specializer* specializer, const std::string& unoptimized,
                    Compiled& compiled);

}  // namespace hotforge::cpu::detail

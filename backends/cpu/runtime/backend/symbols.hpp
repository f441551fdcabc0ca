#pragma once

#include <hotforge/cpu/options.hpp>
#include <string_view>

#include "exchange/compiled.hpp"
#include "unit.hpp"

namespace hotforge::cpu::detail {

/// Returns the host's address for a name that compiled code refers to, or null. It is thread-safe.
const void* FindSymbol(std::string_view name, const Options& options, const Lowered& unit, const Compiled& compiled);

}  // namespace hotforge::cpu::detail

#pragma once

#include <hotforge/backend.hpp>
#include <hotforge/cpu/options.hpp>

#include "unit.hpp"

// These functions list everything, apart from the key, that can change the generated code. A stored record is used
// only if all of it is equal.
namespace hotforge::cpu::detail {

Fields IdentityOf(const Lowered& unit);
Fields IdentityOf(const Options& options);

}  // namespace hotforge::cpu::detail

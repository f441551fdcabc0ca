#pragma once

#include "body.hpp"

namespace hotforge::cpu::detail::regions {

/// Turns the body into the stepper, which is the module's adapter; see region_profile.hpp. Every value that is live
/// between blocks stays in its slot, so the code needs no optimization and can start anywhere. The Body must not be
/// used afterwards. Only the compiling thread uses it.
void WriteStepper(const Body& body);

}  // namespace hotforge::cpu::detail::regions

#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <hotforge/specialization.hpp>

#include "exchange/exploration.hpp"
#include "unit.hpp"

namespace hotforge::cpu::detail {

using hotforge::detail::Outline;

/// Sets up the exploration of the `Stable` arguments of `spec`, which `unit` is for, and has `explore` run it. Any
/// thread may call it.
absl::StatusOr<Outline> ExploreHost(Lowered& unit, const Specialization& spec, hotforge::detail::LiveMemory& memory,
                                    absl::FunctionRef<absl::StatusOr<Outline>(const Exploration&)> explore);

}  // namespace hotforge::cpu::detail

#pragma once

#include <absl/status/status.h>

#include <hotforge/cpu/source.hpp>
#include <hotforge/specialization.hpp>

#include "base/workspace.hpp"
#include "exchange/request.hpp"

namespace hotforge::cpu::detail {

// Each of these leaves a valid module whose adapter follows cpu/detail/convention.hpp.

/// Reads the IR of a request that is no kernel. A user's function gets an adapter that passes it the scalar constants.
absl::Status LowerCode(Workspace& workspace, const Request& request);

/// Has the source's callback write a function, and adds such an adapter.
absl::Status LowerCallback(Workspace& workspace, const CallbackSource& source, const Specialization& spec,
                           const Request& request);

}  // namespace hotforge::cpu::detail

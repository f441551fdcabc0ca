#pragma once

#include "version.hpp"

namespace hotforge::cpu::detail::specializer {

/// Fills in what a version may write, and whether it *restarts*. Its callees must have been summed up.
///
/// A version restarts if nothing that its caller could see has happened before any of its guards. When one fails, the
/// version just returns, and the caller makes the call again in unspecialized code, or returns too. So a tree of nodes
/// that only compute needs one exit in all, and keeps no value alive for it.
void FindRestart(Version& version);

}  // namespace hotforge::cpu::detail::specializer

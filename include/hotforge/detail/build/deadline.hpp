#pragma once

#include <chrono>

namespace hotforge::detail {

/// The moment at which a caller stops waiting for a build. It is in real time, whatever clock the cache has.
using Deadline = std::chrono::steady_clock::time_point;

inline constexpr Deadline kNoDeadline = Deadline::max();

inline bool HasPassed(Deadline deadline) { return deadline != kNoDeadline && Deadline::clock::now() >= deadline; }

}  // namespace hotforge::detail

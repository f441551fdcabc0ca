#pragma once

#include <hotforge/policy.hpp>

namespace hotforge {

/// Compiles every signature at its first request.
struct Strict {
  /// It goes by no counts, so the cache keeps none.
  static constexpr bool kCountsRequests = false;

  /// Meets the concept `Policy`. Any thread may call it.
  [[nodiscard]] static constexpr Decision Decide(const Facts& /*facts*/) noexcept { return Decision::Wait(); }
};

}  // namespace hotforge

#pragma once

#include <cstdint>
#include <hotforge/policy.hpp>

namespace hotforge {

/// Compiles a signature once it has been requested `threshold` times.
struct Lazy {
  /// The request with this number compiles, and those before it run the fallback.
  std::uint64_t threshold = 2;
  /// Compiles a program's first signature at once, since most programs never see another.
  bool compile_first_call = true;

  /// Meets the concept `Policy`. Any thread may call it.
  [[nodiscard]] constexpr Decision Decide(const Facts& facts) const noexcept {
    const bool due = facts.requests >= threshold || (compile_first_call && facts.first_call);
    return due ? Decision::Wait() : Decision::Decline();
  }
};

}  // namespace hotforge

#pragma once

#include <cstdint>
#include <hotforge/policy.hpp>

namespace hotforge {

/// Compiles a signature once it has been requested `threshold` times.
struct Lazy {
  std::uint64_t threshold = 2;
  /// Most programs only ever see one signature, so the first is a good bet.
  bool compile_first_call = true;

  [[nodiscard]] constexpr Decision Decide(const Facts& facts) const noexcept {
    const bool due = facts.requests >= threshold || (compile_first_call && facts.first_call);
    return due ? Decision::Wait() : Decision::Decline();
  }
};

}  // namespace hotforge

#pragma once

#include <hotforge/policy.hpp>
#include <hotforge/policy/break_even.hpp>

namespace hotforge {

/// Gives a policy's optional members, with a default for each that it lacks. The cache reads them from here, and so
/// does a policy that wraps another. It has no state, so any thread may use it.
template <Policy P>
struct PolicyTraits {
  /// Says whether the cache counts the requests of cold signatures for this policy, as it does by default. Without the
  /// counts, `Facts::requests` is always 1, and eviction credits new code with only one earlier call.
  static constexpr bool kCountsRequests = [] {
    if constexpr (detail::SaysIfItCountsRequests<P>) {
      return P::kCountsRequests;
    } else {
      return true;
    }
  }();

  /// Says whether a signature that runs in a widened variant is due its exact code. Only the members of `facts` from
  /// `spent` on are filled in. After `Wait` or `Background`, the policy's `Decide` says how that code is built. The
  /// default is that of `BreakEven{}`.
  static constexpr Decision DecideInVariant([[maybe_unused]] const P& policy, const Facts& facts) noexcept {
    if constexpr (detail::HasDecideInVariant<P>) {
      return policy.DecideInVariant(facts);
    } else {
      return BreakEven{}.DecideInVariant(facts);
    }
  }
};

}  // namespace hotforge

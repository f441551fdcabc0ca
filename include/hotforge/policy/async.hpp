#pragma once

#include <cstdint>
#include <hotforge/policy.hpp>
#include <hotforge/policy/strict.hpp>
#include <hotforge/policy/traits.hpp>

namespace hotforge {

/// Builds in the background wherever `inner` would wait for a compile, and runs the fallback meanwhile.
template <Policy Inner = Strict>
struct Async {
  /// Decides when a signature is worth a build.
  Inner inner{};
  /// Limits the builds that are queued or running at once, over the whole cache.
  std::uint32_t max_outstanding = 10;

  /// It needs the counts only if `inner` does.
  static constexpr bool kCountsRequests = PolicyTraits<Inner>::kCountsRequests;

  /// Meets the concept `Policy`. Any thread may call it.
  [[nodiscard]] constexpr Decision Decide(const Facts& facts) const noexcept {
    const Decision decision = inner.Decide(facts);
    if (decision.action() != Decision::Action::kWait) return decision;
    // The cache holds the cap under its lock. Declining here spares most calls that lock.
    if (facts.background_builds >= max_outstanding) return Decision::Decline(Reason::kQueueFull);
    return Decision::Background(max_outstanding);
  }

  /// Leaves this to `inner`.
  [[nodiscard]] constexpr Decision DecideInVariant(const Facts& facts) const noexcept {
    return PolicyTraits<Inner>::DecideInVariant(inner, facts);
  }
};

/// Lets `Async{}` stand for `Async<Strict>`.
Async() -> Async<>;
/// Deduces the inner policy from `Async{inner}`.
template <Policy Inner, class... Numbers>
Async(Inner, Numbers...) -> Async<Inner>;

}  // namespace hotforge

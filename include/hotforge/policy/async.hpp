#pragma once

#include <cstdint>
#include <hotforge/policy.hpp>
#include <hotforge/policy/strict.hpp>

namespace hotforge {

/// Where `inner` would wait for a compile, builds in the background and runs the fallback meanwhile.
template <Policy Inner = Strict>
struct Async {
  Inner inner{};
  /// The most builds queued or running at once, over the whole cache.
  std::uint32_t max_outstanding = 10;

  [[nodiscard]] constexpr Decision Decide(const Facts& facts) const noexcept {
    const Decision decision = inner.Decide(facts);
    if (decision.action() != Decision::Action::kWait) return decision;
    // The cache holds the cap under its lock. Declining here spares most calls that lock.
    if (facts.background_builds >= max_outstanding) return Decision::Decline(Reason::kQueueFull);
    return Decision::Background(max_outstanding);
  }
};

Async() -> Async<>;
template <Policy Inner, class... Numbers>
Async(Inner, Numbers...) -> Async<Inner>;

}  // namespace hotforge

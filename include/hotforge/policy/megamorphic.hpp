#pragma once

#include <cstdint>
#include <hotforge/policy.hpp>
#include <hotforge/policy/strict.hpp>
#include <hotforge/policy/traits.hpp>

namespace hotforge {

/// Declines new signatures while a program's compiles are not paying for themselves, and otherwise asks `inner`.
template <Policy Inner = Strict>
struct Megamorphic {
  /// Decides the calls that are not declined here.
  Inner inner{};
  /// A program may have this many compiles before any call is declined.
  std::uint64_t max_compiles = 10;
  /// Past that, it needs this many hits for each compile. Declined calls do not count, or they alone would pay for
  /// more.
  std::uint64_t min_hits_per_compile = 50;
  /// A signature that is requested this often gets through all the same.
  std::uint64_t hot_requests = 50;

  /// Meets the concept `Policy`. Any thread may call it.
  [[nodiscard]] constexpr Decision Decide(const Facts& facts) const noexcept {
    std::uint64_t hits_due = 0;
    const bool unpaid =
        __builtin_mul_overflow(facts.compiles, min_hits_per_compile, &hits_due) || facts.hits < hits_due;
    if (facts.compiles > max_compiles && unpaid && facts.requests < hot_requests) {
      return Decision::Decline(Reason::kMegamorphic);
    }
    return inner.Decide(facts);
  }

  /// Leaves this to `inner`.
  [[nodiscard]] constexpr Decision DecideInVariant(const Facts& facts) const noexcept {
    return PolicyTraits<Inner>::DecideInVariant(inner, facts);
  }
};

/// Lets `Megamorphic{}` stand for `Megamorphic<Strict>`.
Megamorphic() -> Megamorphic<>;
/// Deduces the inner policy from `Megamorphic{inner}`.
template <Policy Inner, class... Numbers>
Megamorphic(Inner, Numbers...) -> Megamorphic<Inner>;

}  // namespace hotforge

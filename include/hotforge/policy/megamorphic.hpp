#pragma once

#include <cstdint>
#include <hotforge/policy.hpp>
#include <hotforge/policy/strict.hpp>

namespace hotforge {

/// Declines new signatures while a program's compiles are not paying for themselves; otherwise asks `inner`.
template <Policy Inner = Strict>
struct Megamorphic {
  Inner inner{};
  /// The guard closes above this many compiles...
  std::uint64_t max_compiles = 10;
  /// ...while there are fewer hits than this for each. Were calls counted, churn alone would keep buying compiles.
  std::uint64_t min_hits_per_compile = 50;
  /// A signature requested this often gets through all the same.
  std::uint64_t hot_requests = 50;

  [[nodiscard]] constexpr Decision Decide(const Facts& facts) const noexcept {
    std::uint64_t hits_due = 0;
    const bool unpaid =
        __builtin_mul_overflow(facts.compiles, min_hits_per_compile, &hits_due) || facts.hits < hits_due;
    if (facts.compiles > max_compiles && unpaid && facts.requests < hot_requests) {
      return Decision::Decline(Reason::kMegamorphic);
    }
    return inner.Decide(facts);
  }
};

Megamorphic() -> Megamorphic<>;
template <Policy Inner, class... Numbers>
Megamorphic(Inner, Numbers...) -> Megamorphic<Inner>;

}  // namespace hotforge

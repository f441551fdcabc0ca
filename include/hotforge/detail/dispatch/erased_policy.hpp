#pragma once

#include <concepts>
#include <functional>
#include <hotforge/policy.hpp>
#include <hotforge/policy/break_even.hpp>
#include <hotforge/policy/strict.hpp>
#include <memory>
#include <utility>

namespace hotforge::detail {

/// A policy with its type hidden. It never changes, so any thread may use it.
struct ErasedPolicy {
  std::function<Decision(const Facts&)> decide{};  // It is empty for `Strict`, which needs no counts.
  BreakEven break_even{};  // It says when a signature has spent enough time in a widened variant.
};

/// Returns the BreakEven that a policy is, or has as its member `inner` at any depth. If there is none, it returns the
/// default.
template <Policy P>
BreakEven BreakEvenIn([[maybe_unused]] const P& policy) {
  if constexpr (std::derived_from<P, BreakEven>) {
    return policy;
  } else if constexpr (requires { requires Policy<decltype(P::inner)>; }) {
    return detail::BreakEvenIn(policy.inner);
  } else {
    return {};
  }
}

template <Policy P>
ErasedPolicy Erase(P policy) {
  ErasedPolicy erased{.break_even = detail::BreakEvenIn(policy)};
  if constexpr (!std::copy_constructible<P>) {
    erased.decide = [held = std::make_shared<const P>(std::move(policy))](const Facts& facts) {
      return held->Decide(facts);
    };
  } else if constexpr (!std::same_as<P, Strict>) {
    erased.decide = [held = std::move(policy)](const Facts& facts) { return held.Decide(facts); };
  }
  return erased;
}

}  // namespace hotforge::detail

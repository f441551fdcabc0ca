#pragma once

#include <cstdint>
#include <hotforge/detail/dispatch/core.hpp>
#include <hotforge/detail/dispatch/program_state.hpp>
#include <hotforge/detail/residency/failure.hpp>
#include <hotforge/policy.hpp>
#include <hotforge/policy/traits.hpp>
#include <utility>

namespace hotforge::detail {

/// Turns the policy's answer into one that the cache can carry out, as by declining `LoadOnly` where there is no store.
/// `building` says that the key's build is already under way. The result is never timed.
[[gnu::always_inline]] inline Decision MakeFeasible(Decision asked, ProgramState& program, std::uint64_t hash,
                                                    bool building) {
  if (asked.action() == Decision::Action::kWait) return Decision::Wait();
  if (building) return Decision::Decline(Reason::kBuilding);
  if (asked.action() == Decision::Action::kLoadOnly) {
    if (program.store == nullptr) return Decision::Decline(Reason::kNotStored);
    program.profile.cold_times.MarkStoreAsked(hash);
    return Decision::LoadOnly();
  }
  if (asked.action() == Decision::Action::kBackground) {
    const bool closed = program.core->limits().closed.load(std::memory_order_relaxed);
    return closed ? Decision::Decline(Reason::kQueueFull) : Decision::Background(asked.max_outstanding());
  }
  if (asked.reason() == Reason::kMegamorphic && !program.profile.went_megamorphic.load(std::memory_order_relaxed)) {
    program.core->NoteMegamorphic(program);
  }
  // Only a failed build can supply the error that goes with `kError`.
  return Decision::Decline(asked.reason() == Reason::kError ? Reason::kCold : asked.reason());
}

/// Implements Decider for the policy `P`. The policy is inlined among the counts that it reads, because a call that is
/// declined should cost little more than a hit. It is immutable.
template <Policy P>
class DeciderFor final : public Decider {
 public:
  explicit DeciderFor(P policy) : policy_(std::move(policy)) {}

  Decision Decide(ProgramState& program, Reader& reader, std::uint64_t hash, const EntryBase* entry,
                  bool must_wait) const override {
    const Core& core = *program.core;
    ProgramProfile& profile = program.profile;
    const bool first_call = !profile.called.load(std::memory_order_relaxed) && !profile.called.exchange(true);
    // While compiling is forbidden, every miss goes to the Builder, which loads the code or reports the error.
    if (core.limits().compiling_forbidden.load(std::memory_order_relaxed)) return Decision::Wait();
    const bool failed = entry != nullptr && entry->state() == EntryState::kFailed;
    if (failed && !RetryIsDue(*entry, core.clock())) return Decision::Decline(Reason::kError);
    if (must_wait) return Decision::Wait();

    Facts facts{
        .first_call = first_call,
        .compiles = profile.compiler_runs.load(std::memory_order_relaxed),
        .hits = profile.EstimateHits(reader),
        .background_builds = core.limits().in_background.load(std::memory_order_relaxed),
    };
    if constexpr (PolicyTraits<P>::kCountsRequests) {
      facts.requests = profile.requests.Add(hash, reader, /*contended=*/program.index.readers.threads() > 1);
    }
    const ColdTime time = profile.cold_times.Find(hash);
    profile.AddTimes(time, program.store != nullptr, facts);
    const Decision asked = policy_.Decide(facts);
    if (asked.is_timed() && !profile.policy_asks_for_times.load(std::memory_order_relaxed)) [[unlikely]] {
      profile.policy_asks_for_times.store(true, std::memory_order_relaxed);
    }
    const Decision decision = MakeFeasible(asked, program, hash, entry != nullptr && !failed);
    const bool timed =
        asked.is_timed() && program.time_calls && ColdCallTimes::ShouldTime(time, facts.requests == 1, reader);
    return timed ? decision.Timed() : decision;
  }

  [[nodiscard]] Decision Ask(const Facts& facts) const override { return policy_.Decide(facts); }

  [[nodiscard]] Decision DecideInVariant(const Facts& facts) const override {
    return PolicyTraits<P>::DecideInVariant(policy_, facts);
  }

 private:
  const P policy_;
};

}  // namespace hotforge::detail

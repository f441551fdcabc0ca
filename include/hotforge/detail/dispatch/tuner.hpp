#pragma once

#include <absl/status/status.h>

#include <algorithm>
#include <hotforge/detail/build/builder.hpp>
#include <hotforge/detail/dispatch/core.hpp>
#include <hotforge/detail/host/floating_point.hpp>
#include <hotforge/detail/host/mutex.hpp>
#include <hotforge/detail/report/reporter.hpp>
#include <hotforge/detail/residency/catalog.hpp>
#include <hotforge/detail/tuning/tuning.hpp>
#include <memory>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

namespace hotforge::detail {

/// Routes the calls of signatures whose code is on trial, and does what their Tunings ask for: it has candidates built,
/// removes losers, and stores and reports results. It is thread-safe, and callers must hold no lock.
///
/// Only calls that have a turn in a trial take the cache's lock. While a candidate waits for the policy or the
/// compiler, and once the fallback has won, a call takes none.
class Tuner {
 public:
  Tuner(Mutex& mutex, Catalog& catalog, Builder& builder, Reporter& reporter)
      : mutex_(mutex), catalog_(catalog), builder_(builder), reporter_(reporter) {}

  /// Says what a call runs. It has found `entry`, which is ready and which it keeps alive.
  Outcome Route(ProgramState& program, EntryBase& entry, Reader& reader, Caller caller, Deadline deadline) const {
    // Code that lost now would never run again, and so would never ask for its rebuild.
    if (entry.is_provisional() && !program.candidates.is_tuned()) return {.code = &entry};
    Tuning& tuning = *entry.tuning;
    Progress seen(tuning);
    // Only a call takes a turn, but any request should get new code in place of code that has failed.
    const bool may_change = seen.phase == Tuning::Phase::kActive && (caller == Caller::kCall || seen.best_has_failed);
    Outcome outcome =
        tuning.WasBest(entry) && !may_change ? Outcome{.code = &entry} : Update(program, entry, caller, deadline, seen);
    // A caller that has nothing else to run goes on until it has a candidate that may work.
    for (std::size_t builds = 0; outcome.turn.trial == 0; ++builds) {
      const bool must_wait =
          seen.best_has_failed && (caller == Caller::kGet || (caller == Caller::kCall && !program.has_fallback));
      const Tuning::Phase phase = seen.phase;
      const bool wants_build = must_wait ? builds < 2 * kMostCandidates &&
                                               (phase == Tuning::Phase::kUnbuilt || phase == Tuning::Phase::kBuilding)
                                         : builds == 0 && phase == Tuning::Phase::kUnbuilt && caller == Caller::kCall;
      if (!wants_build || !builder_.MayCompile(program)) break;
      const Decision decision = program.decider->Decide(program, reader, entry.hash, nullptr, must_wait);
      if (decision.action() != Decision::Action::kDecline) {
        Outcome built = BuildCandidate(program, entry, decision, deadline);
        if (deadline != kNoDeadline && built.reason != Reason::kError) return built;  // It is the wait that failed.
        outcome = Update(program, entry, caller, deadline, seen);
      }
      outcome.timed = decision.is_timed();
      outcome.timed_hash = entry.hash;
    }
    if (outcome.turn.trial == 0 && caller != Caller::kGet && PrefersFallback(program, tuning)) outcome.code = nullptr;
    outcome.reason = Reason::kSlower;
    return outcome;
  }

  /// Takes the result of a call that had a turn; see `Tuning::EndTurn`. `timer` is set if its time is not known yet.
  bool EndTurn(const Outcome& outcome, std::optional<Duration> time, std::unique_ptr<QueuedTimer>& timer) const {
    Tuning& tuning = *outcome.tuning;
    const Locked lock(mutex_);
    if (!timer) return tuning.EndTurn(outcome.turn, time);
    tuning.timers.emplace_back(outcome.turn, std::move(timer));
    return false;
  }

  /// Returns the best code so far of a signature on trial, or null if that is `entry` or has been evicted.
  std::shared_ptr<EntryBase> BestOtherThan(ProgramState& program, const EntryBase& entry) const {
    const Locked lock(mutex_);
    for (EntryBase* member : program.index.TableOf(entry).WithHash(entry.hash)) {
      if (member != &entry && member->tuning == entry.tuning && entry.tuning->WasBest(*member) &&
          member->state() == EntryState::kReady) {
        return member->shared_from_this();
      }
    }
    return nullptr;
  }

 private:
  /// How a Tuning stood when a request's code was chosen. A build on another thread can change the phase at any time,
  /// so a request that read it again might find nothing left to wait for, and keep code that has failed.
  struct Progress {
    explicit Progress(const Tuning& tuning) : phase(tuning.phase()), best_has_failed(tuning.best_has_failed()) {}

    Tuning::Phase phase;
    bool best_has_failed;
  };

  static bool PrefersFallback(const ProgramState& program, const Tuning& tuning) {
    return tuning.fallback_is_faster() || (tuning.best_has_failed() && program.has_fallback);
  }

  /// Brings the signature's Tuning and `seen` up to date. The result has the call's turn, or else the best code.
  Outcome Update(ProgramState& program, EntryBase& entry, Caller caller, Deadline deadline, Progress& seen) const {
    Tuning& tuning = *entry.tuning;
    if (program.has_queued_timer) ReadTimers(tuning);
    Garbage garbage;
    Tuning::Standing standing;
    Outcome outcome{.code = &entry};
    bool in_background = false;
    {
      const Locked lock(mutex_);
      std::vector<EntryBase*> members = program.index.TableOf(entry).WithHash(entry.hash);
      std::erase_if(members, [&](const EntryBase* member) { return member->tuning != entry.tuning; });
      standing = tuning.Update(members, program.candidates, program.has_fallback);
      seen = Progress(tuning);
      if (standing.best == nullptr) return outcome;
      if (standing.verdict) Account(program, tuning, *standing.verdict);
      for (EntryBase* member : members) {
        if (member != standing.best && member != standing.candidate && member->state() == EntryState::kReady) {
          catalog_.Remove(*member, garbage);
        }
      }
      const bool is_over = tuning.phase() == Tuning::Phase::kOver;
      standing.best->has_lost.store(is_over && PrefersFallback(program, tuning), std::memory_order_relaxed);
      if (is_over && !PrefersFallback(program, tuning)) standing.best->EndTrials();
      outcome.code = standing.best;
      if (standing.candidate != nullptr && caller == Caller::kCall) {
        std::tie(outcome.turn, outcome.code) = tuning.NextTurn(standing);
        outcome.tuning = &tuning;
      }
      outcome.owner = (outcome.code != nullptr ? outcome.code : standing.best)->shared_from_this();
      in_background = tuning.builds_in_background || deadline != kNoDeadline;
    }
    if (!standing.verdict && !standing.has_new_winner && garbage.entries.empty()) return outcome;
    const DefaultFloatingPoint floating_point;
    garbage.entries.clear();
    if (standing.verdict) Report(*standing.verdict);
    if (standing.has_new_winner && program.store != nullptr && program.candidates.is_tuned()) {
      builder_.StoreWinner(program, outcome.owner->spec, in_background);
    }
    return outcome;
  }

  void ReadTimers(Tuning& tuning) const {
    decltype(tuning.timers) timers;
    {
      const Locked lock(mutex_);
      timers.swap(tuning.timers);
    }
    std::vector<std::optional<Duration>> times;
    times.reserve(timers.size());
    for (auto& [turn, timer] : timers) {
      const absl::StatusOr<std::optional<Duration>> read = timer->Read();
      times.push_back(read.value_or(std::nullopt));
      if (!read.ok() || read->has_value()) timer.reset();
    }
    const Locked lock(mutex_);
    for (std::size_t i = 0; i < timers.size(); ++i) {
      if (times[i]) tuning.EndTurn(timers[i].first, times[i]);
      if (timers[i].second) tuning.timers.push_back(std::move(timers[i]));
    }
  }

  Outcome BuildCandidate(ProgramState& program, const EntryBase& entry, Decision decision, Deadline deadline) const {
    const DefaultFloatingPoint floating_point;
    std::optional<Choice> candidate;
    {
      const Locked lock(mutex_);
      candidate = entry.tuning->candidate();
    }
    if (!candidate) return {};
    Specialization spec = program.candidates.With(entry.spec, *candidate);
    if (deadline != kNoDeadline) return builder_.ObtainUntil(program, std::move(spec), deadline);
    return builder_.Obtain(program, std::move(spec), decision, BuildMode::kUsual);
  }

  /// Credits the program with what a trial has shown. The caller holds the lock.
  void Account(ProgramState& program, const Tuning& tuning, const Verdict& verdict) const {
    const Duration saving = tuning.SavingOf(verdict.time);
    verdict.candidate->saving.store(saving.count(), std::memory_order_relaxed);
    catalog_.Count(program, {.time_saved = saving * static_cast<Duration::rep>(verdict.calls)});
    // A variant that gains nothing says little of exact code, which has more constants.
    if (verdict.baseline == Baseline::kFallback && !verdict.failed && !verdict.candidate->spec.is_widened()) {
      program.profile.payoff.Add(verdict.time, verdict.baseline_time);
    }
  }

  void Report(const Verdict& verdict) const {
    const absl::Status status = verdict.failed ? absl::AbortedError("its first call failed") : absl::OkStatus();
    reporter_.Tried({
        .spec = verdict.candidate->spec,
        .status = status,
        .won = verdict.won,
        .time = verdict.failed ? Duration() : verdict.time,
        .calls = verdict.calls,
        .baseline = verdict.best ? &verdict.best->spec : nullptr,
        .baseline_time = verdict.baseline_time,
        .baseline_calls = verdict.baseline_calls,
    });
  }

  Mutex& mutex_;  // It guards the catalog and every Tuning.
  Catalog& catalog_;
  Builder& builder_;
  Reporter& reporter_;
};

}  // namespace hotforge::detail

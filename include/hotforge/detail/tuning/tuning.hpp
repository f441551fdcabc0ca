#pragma once

#include <absl/status/status.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <hotforge/backend.hpp>
#include <hotforge/clock.hpp>
#include <hotforge/detail/lookup/entry_base.hpp>
#include <hotforge/detail/tuning/candidates.hpp>
#include <hotforge/detail/tuning/trial.hpp>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace hotforge::detail {

/// The result of one trial. It keeps its entries alive, so it must be destroyed outside the cache's lock.
struct Verdict {
  std::shared_ptr<EntryBase> candidate;
  std::shared_ptr<EntryBase> best;  // It is set if that was the baseline.
  Baseline baseline;
  bool won;
  bool failed;
  Duration time;
  Duration baseline_time;
  std::size_t calls;
  std::size_t baseline_calls;
};

/// The search for one signature's fastest code. Its entries share it, and it ends with the last of them. One candidate
/// at a time is built, and compared with the best so far. The fallback is the first baseline, if it is being timed.
///
/// It is used under the cache's lock, apart from the functions that say otherwise. Every candidate gives right results,
/// so a call that acts on an outdated answer loses only time.
class Tuning {
 public:
  enum class Phase : std::uint8_t {
    kActive,    // Calls take the lock, to have a turn or to `Update`.
    kUnbuilt,   // The next candidate waits for the policy to allow its build.
    kBuilding,  // It is being built.
    kOver,
  };

  /// `fallback_time` is set if the fallback takes part. Without `searches`, the first candidate that works will do.
  Tuning(Choice first, std::optional<FallbackTime> fallback_time, bool searches)
      : best_(first),
        candidate_(first),
        tried_{first},
        baseline_(fallback_time ? Baseline::kFallback : Baseline::kNone),
        fallback_time_(fallback_time.value_or(FallbackTime())),
        searches_(searches),
        is_worth_storing_(searches) {}

  // Any thread may call these without the lock.

  [[nodiscard]] Phase phase() const { return phase_.load(std::memory_order_acquire); }
  /// Says whether `entry` was the best code at the last `Update`.
  [[nodiscard]] bool WasBest(const EntryBase& entry) const {
    return best_entry_.load(std::memory_order_relaxed) == &entry;
  }
  [[nodiscard]] bool fallback_is_faster() const { return fallback_is_faster_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool best_has_failed() const { return best_has_failed_.load(std::memory_order_relaxed); }

  // Builds call these.

  [[nodiscard]] Choice best() const { return best_; }
  [[nodiscard]] std::optional<Choice> candidate() const { return candidate_; }

  /// Is called whenever one of the signature's builds moves on.
  void Wake() { phase_.store(Phase::kActive, std::memory_order_release); }

  void NoteBuilt(Choice choice) { candidate_was_built_ |= choice == candidate_; }

  /// Takes the winner that an earlier search has stored.
  void Adopt(Choice winner) {
    candidate_ = best_ = tried_[0] = winner;
    searches_ = is_worth_storing_ = false;
  }

  /// Drops a candidate whose build has failed. After an error that may pass, this search's result is not stored.
  void DropOut(Choice choice, bool may_pass) {
    failed_.push_back(choice);
    if (choice == candidate_) candidate_.reset();
    is_worth_storing_ &= !may_pass;
    some_failure_may_pass_ |= may_pass;
  }
  [[nodiscard]] bool some_failure_may_pass() const { return some_failure_may_pass_; }

  /// Starts again from another candidate, since the signature has no entry left. It returns nothing if all have failed.
  std::optional<Choice> Restart(const Candidates& candidates) {
    if (!HasFailed(best_)) return best_;
    if (!ChooseCandidate(candidates)) return std::nullopt;
    if (baseline_ == Baseline::kBestCode) baseline_ = Baseline::kNone;
    return best_ = tried_.back();
  }

  // Calls of the program call these.

  /// Where the search stands. `best` is null if the signature has no ready entry any more.
  struct Standing {
    EntryBase* best = nullptr;
    EntryBase* candidate = nullptr;  // It is set if that is ready.
    std::optional<Verdict> verdict{};
    bool has_new_winner = false;  // The search has just ended, with a result that is worth storing.
  };

  /// Moves the search on as far as it can go. `members` are the signature's entries in the table.
  Standing Update(std::span<EntryBase* const> members, const Candidates& candidates, bool has_fallback) {
    Standing standing{.best = ReadyBest(members)};
    if (standing.best == nullptr) return standing;
    EntryBase* candidate = Find(members, candidate_);
    if (candidate == nullptr && candidate_ && candidate_was_built_) Abandon();  // It has been evicted.
    if (candidate != nullptr && candidate->state() == EntryState::kReady) {
      if (HasFailed(best_)) SetBest(standing, *candidate);
      standing.verdict = Judge(standing, *candidate);
      if (!standing.verdict) standing.candidate = candidate;
    }
    const bool goes_on = candidate_ || ((searches_ || HasFailed(best_)) && ChooseCandidate(candidates)) ||
                         (!has_fallback && BlameTheCalls());
    standing.has_new_winner = !goes_on && std::exchange(is_worth_storing_, false) && baseline_ == Baseline::kBestCode;
    best_has_failed_.store(HasFailed(best_), std::memory_order_relaxed);
    best_entry_.store(standing.best, std::memory_order_relaxed);
    phase_.store(standing.candidate != nullptr          ? Phase::kActive
                 : !goes_on                             ? Phase::kOver
                 : Find(members, candidate_) != nullptr ? Phase::kBuilding
                                                        : Phase::kUnbuilt,
                 std::memory_order_release);
    return standing;
  }

  /// Gives a call its part in the trial of `candidate`. It returns the code to run, or null for the fallback.
  std::pair<Turn, EntryBase*> NextTurn(const Standing& standing) {
    if (!trial_) trial_ = std::make_unique<Trial>(++trials_, baseline_, fallback_time_, standing.best->hash);
    const Turn turn = timers.size() < kMostTimers ? trial_->NextTurn() : Turn{};
    if (turn.side == Side::kCandidate || baseline_ == Baseline::kNone) return {turn, standing.candidate};
    return {turn, baseline_ == Baseline::kBestCode ? standing.best : nullptr};
  }

  /// Takes the time of a call that had a turn, which is nothing if the call failed. A candidate drops out if its first
  /// call fails, unless errors have turned out to be among the program's ordinary results. This returns true if the
  /// call failed, and other code might have done better.
  bool EndTurn(Turn turn, std::optional<Duration> time) {
    if (!trial_ || trial_->number() != turn.trial) return false;
    const bool is_first = turn.side == Side::kCandidate && trial_->calls(Side::kCandidate) == 0;
    errors_are_usual_ |= !time && !is_first && !candidate_failed_;
    candidate_failed_ |= !time && is_first && !errors_are_usual_;
    // `Get` must not go on leasing code that has just failed, so the next request of any kind calls `Update`.
    if (candidate_failed_) best_entry_.store(nullptr, std::memory_order_relaxed);
    trial_->Add(turn.side, time.value_or(Trial::kFailed));
    return !time && (candidate_failed_ || (turn.side == Side::kCandidate && baseline_ == Baseline::kBestCode));
  }

  /// Returns how much sooner than the fallback a call of `time` ends, or zero if the fallback's time is not known.
  [[nodiscard]] Duration SavingOf(Duration time) const {
    const Duration fallback = fallback_time_.mean;
    return fallback > Duration() && std::max(time, fallback) < Trial::kFailed ? fallback - time : Duration();
  }

  /// These time calls that are still queued on a device. They must be read and destroyed outside the lock.
  std::vector<std::pair<Turn, std::unique_ptr<QueuedTimer>>> timers;
  /// It says how the latest build was made, and so how the winner is to be stored.
  bool builds_in_background = false;

 private:
  static constexpr std::size_t kMostTimers = 32;

  static EntryBase* Find(std::span<EntryBase* const> members, std::optional<Choice> choice) {
    const auto found = std::ranges::find_if(members, [&](const EntryBase* entry) { return entry->choice == choice; });
    return found != members.end() ? *found : nullptr;
  }

  [[nodiscard]] bool HasFailed(Choice choice) const { return std::ranges::find(failed_, choice) != failed_.end(); }

  /// If the best code has been evicted, any other takes its place.
  EntryBase* ReadyBest(std::span<EntryBase* const> members) {
    const auto is_ready = [](const EntryBase* entry) { return entry && entry->state() == EntryState::kReady; };
    if (EntryBase* best = Find(members, best_); is_ready(best)) return best;
    const auto other = std::ranges::find_if(members, is_ready);
    if (other == members.end()) return nullptr;
    Abandon();
    candidate_ = best_ = (*other)->choice;
    if (baseline_ == Baseline::kBestCode) baseline_ = Baseline::kNone;
    return *other;
  }

  void SetBest(Standing& standing, EntryBase& entry) {
    standing.best = &entry;
    best_ = entry.choice;
  }

  bool ChooseCandidate(const Candidates& candidates) {
    candidate_ = candidates.Next(best_, tried_);
    candidate_was_built_ = false;
    if (candidate_) tried_.push_back(*candidate_);
    return candidate_.has_value();
  }

  /// If every candidate has failed, the calls were more likely at fault. So the search starts again, once.
  bool BlameTheCalls() {
    if (!HasFailed(best_) || std::exchange(errors_are_usual_, true)) return false;
    tried_.resize(1);
    candidate_ = tried_[0];
    candidate_was_built_ = is_worth_storing_ = false;
    return true;
  }

  void EndTrial() {
    trial_.reset();
    candidate_.reset();
    candidate_failed_ = false;
  }

  void Abandon() {
    EndTrial();
    is_worth_storing_ = false;
  }

  /// Ends the trial if it has a result.
  std::optional<Verdict> Judge(Standing& standing, EntryBase& candidate) {
    const std::optional<Side> winner = candidate_failed_ ? Side::kBaseline : trial_ ? trial_->Winner() : std::nullopt;
    if (!winner) return std::nullopt;
    Verdict verdict{
        .candidate = candidate.shared_from_this(),
        .best = baseline_ == Baseline::kBestCode ? standing.best->shared_from_this() : nullptr,
        .baseline = baseline_,
        .won = winner == Side::kCandidate,
        .failed = candidate_failed_,
        .time = trial_->TimeOf(Side::kCandidate),
        .baseline_time = trial_->TimeOf(Side::kBaseline),
        .calls = trial_->calls(Side::kCandidate),
        .baseline_calls = trial_->calls(Side::kBaseline),
    };
    if (verdict.failed) {
      failed_.push_back(candidate.choice);
      is_worth_storing_ = false;  // The call's input may have been at fault, and this candidate the fastest.
    }
    if (baseline_ == Baseline::kFallback) {
      fallback_time_.mean = verdict.baseline_time;
      fallback_is_faster_.store(!verdict.won, std::memory_order_relaxed);
    }
    if (verdict.won) {
      std::erase(failed_, candidate.choice);
      SetBest(standing, candidate);
      baseline_ = Baseline::kBestCode;
    }
    EndTrial();
    return verdict;
  }

  std::atomic<Phase> phase_{Phase::kActive};
  std::atomic<const EntryBase*> best_entry_{nullptr};  // It is only compared, since it may have been freed.
  std::atomic<bool> fallback_is_faster_{false};
  std::atomic<bool> best_has_failed_{false};

  Choice best_;
  std::optional<Choice> candidate_;
  std::vector<Choice> tried_;
  std::vector<Choice> failed_;
  Baseline baseline_;
  FallbackTime fallback_time_;
  std::unique_ptr<Trial> trial_;
  std::uint32_t trials_ = 0;
  bool searches_;
  bool is_worth_storing_;
  bool candidate_was_built_ = false;
  bool candidate_failed_ = false;
  bool errors_are_usual_ = false;
  bool some_failure_may_pass_ = false;
};

}  // namespace hotforge::detail

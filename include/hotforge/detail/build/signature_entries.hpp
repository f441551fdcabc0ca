#pragma once

#include <algorithm>
#include <chrono>
#include <hotforge/detail/build/buildable_program.hpp>
#include <hotforge/detail/lookup/entry_base.hpp>
#include <hotforge/detail/tuning/tuning.hpp>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

// A signature with Tuned parameters has an entry for each candidate that is built or on trial. These have one hash, and
// a lookup finds any of them. The functions here are called under the cache's lock.
namespace hotforge::detail {

/// Returns the entries in the table that have the same signature as `like`.
inline std::vector<EntryBase*> EntriesOfSignature(BuildableProgram& program, const EntryBase& like) {
  std::vector<EntryBase*> entries = program.index.TableOf(like).WithHash(like.hash);
  std::erase_if(entries,
                [&](const EntryBase* entry) { return !program.candidates.HaveOneSignature(entry->spec, like.spec); });
  return entries;
}

/// Returns the entry that answers a request for `fresh`, or null. A request for anything but the candidate that is next
/// on trial gets the signature's best code.
inline EntryBase* EntryThatAnswers(BuildableProgram& program, const EntryBase& fresh) {
  if (!program.candidates.is_tuned()) return program.index.TableOf(fresh).FindSame(fresh);
  const std::vector<EntryBase*> entries = EntriesOfSignature(program, fresh);
  if (entries.empty()) return nullptr;
  const Tuning& tuning = *entries.front()->tuning;
  if (tuning.candidate() == program.candidates.ChoiceOf(fresh.spec))
    return program.index.TableOf(fresh).FindSame(fresh);
  return std::ranges::min(entries, {}, [&](const EntryBase* entry) {
    return std::pair(entry->state() == EntryState::kFailed, entry->choice != tuning.best());
  });
}

/// Sums up a signature's calls of the fallback. Calls that a variant served have a time, but were not counted.
inline FallbackTime FallbackTimeOf(const ProgramProfile& profile, std::uint64_t hash) {
  constexpr Duration kLongRun = std::chrono::milliseconds(10);
  const ColdTime time = profile.cold_times.Find(hash);
  if (!time) return {};
  const auto earlier_calls = static_cast<Duration::rep>(profile.requests.Find(hash)) - 1;
  const Duration latest = time.call_time();
  const Duration mean = earlier_calls > 0 && time.spent() != Duration::max() ? time.spent() / earlier_calls : latest;
  return {mean, time.spent() >= kLongRun, 2 * std::max(mean, latest) <= 3 * std::min(mean, latest)};
}

/// Puts a new entry on trial, if it has anything to be compared with. It returns true if that starts a Tuning.
inline bool JoinTuning(BuildableProgram& program, EntryBase& entry) {
  const bool faces_fallback = program.has_fallback && program.time_calls && !program.has_queued_timer &&
                              program.profile.policy_asks_for_times.load(std::memory_order_relaxed);
  if (!faces_fallback && !program.candidates.is_tuned()) return false;
  const Choice choice = program.candidates.ChoiceOf(entry.spec);
  const std::vector<EntryBase*> others = EntriesOfSignature(program, entry);
  // A rebuild takes the place of the other code, and has a trial of its own.
  if (!others.empty() && others.front()->tuning && KeyAccess::ProfileOf(entry.spec) == nullptr) {
    entry.BeginTrials(others.front()->tuning, choice);
    return false;
  }
  const auto fallback_time = faces_fallback ? std::optional(FallbackTimeOf(program.profile, entry.hash)) : std::nullopt;
  entry.BeginTrials(std::make_shared<Tuning>(choice, fallback_time, program.time_calls || program.has_queued_timer),
                    choice);
  return true;
}

}  // namespace hotforge::detail

#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <hotforge/detail/build/outcome.hpp>
#include <hotforge/detail/dispatch/held_reader.hpp>
#include <hotforge/detail/dispatch/stable_arguments.hpp>
#include <hotforge/signature.hpp>
#include <memory>
#include <optional>
#include <utility>

namespace hotforge::detail {

[[gnu::always_inline]] inline bool IsReady(const EntryBase* entry) {
  return entry != nullptr && entry->state() == EntryState::kReady;
}

/// Says whether a key with this entry needs no more builds.
inline bool IsFinal(const EntryBase* entry) { return IsReady(entry) && !entry->is_on_trial(); }

template <FunctionType F>
class Router;

/// Takes a call to the code for its exact key: it searches the table, has the call decided, and has that decision
/// carried out. It is a local variable of one call, which must hold `reader` for as long as it uses the Outcome.
template <class R, class... Params>
class Router<R(Params...)> {
 public:
  /// Only `Caller::kGet` may have a deadline.
  Router(ProgramState& program, Reader& reader, Caller caller, Deadline deadline = kNoDeadline)
      : program_(program), reader_(reader), caller_(caller), deadline_(deadline) {}

  Outcome Route(Borrowed<Params>... arguments) const {
    const KeyHash hash = Hash(arguments...);
    // Recording an invalid key gives the error. `Get` wants the form that fits, which a hint may not give.
    if (!hash.valid || (Stables::kCount != 0 && caller_ == Caller::kGet))
      return Follow(Decision::Wait(), hash.value, arguments...);
    EntryBase* entry = Find(hash.value, arguments...);
    if (IsReady(entry)) return Hit(*entry);
    const Decision decision = DecideFor(hash.value, entry);
    if (MustReportFailure(decision)) return {.error = entry->failure};
    StopProtecting();
    return Follow(decision, hash.value, arguments...);
  }

  /// Routes a call whose hash is known, without reading its key unless that is to be built. It returns nothing if there
  /// may be code to run. The hash alone will do for all else, since the fallback is right for any key.
  std::optional<Outcome> RouteByHash(std::uint64_t hash, Borrowed<Params>... arguments) const {
    const EntryBase* entry =
        program_.index.exact.Find(hash, reader_, [hash](const EntryBase& found) { return found.hash == hash; });
    if (IsReady(entry)) {
      if (!entry->has_lost.load(std::memory_order_relaxed)) return std::nullopt;
      return Outcome{.reason = Reason::kSlower, .has_lost = true};
    }
    const Decision decision = DecideFor(hash, entry);
    if (MustReportFailure(decision)) return std::nullopt;
    StopProtecting();
    return Follow(decision, hash, arguments...);
  }

  /// Carries out a decision about the exact key. Unless that is to decline, it records the key and goes to the Builder.
  Outcome Follow(Decision decision, std::uint64_t hash, Borrowed<Params>... arguments) const {
    if (decision.action() == Decision::Action::kDecline) return Declined(decision, hash);
    absl::StatusOr<Specialization> spec =
        Signature<R(Params...)>::Record(program_.declaration, program_.max_constant_bytes, arguments...);
    if (!spec.ok()) return {.allows_fallback = false, .error = spec.status()};
    return Obtain(*std::move(spec), decision, hash, arguments...);
  }

  /// Adds the time of one call to its signature's total, unless the signature already has its final code.
  void AddColdTime(Duration time, Borrowed<Params>... arguments) const {
    const KeyHash hash = Hash(arguments...);
    if (hash.valid && !IsFinal(Find(hash.value, arguments...))) {
      program_.profile.cold_times.AddCall(hash.value, time, reader_);
    }
  }

  // The rest are single steps, which the VariantRouter uses too.

  [[nodiscard]] KeyHash Hash(Borrowed<Params>... arguments) const {
    const KeyHash base = Signature<R(Params...)>::Hash(program_.max_constant_bytes, arguments...);
    return {Stables::Hash(program_, base.value, arguments...), base.valid};
  }

  /// Returns the exact key's entry, in any state, or null. The Reader protects it until the next search.
  [[nodiscard]] EntryBase* Find(std::uint64_t hash, Borrowed<Params>... arguments) const {
    const auto matches = [&](const EntryBase& entry) {
      return Stables::HasForm(entry, hash) && Signature<R(Params...)>::Matches(entry.key, arguments...);
    };
    return program_.index.exact.Find(hash, reader_, matches);
  }

  [[gnu::always_inline]] void CountHit(EntryBase& entry, bool widened) const {
    program_.profile.CountHit(entry, reader_, entry.is_watched());
    if (widened) Reader::Increment(reader_.widened_hits);
  }

  [[nodiscard]] Outcome Hit(EntryBase& entry) const {
    if (entry.is_on_trial()) [[unlikely]] {
      return RouteTrial(entry, nullptr, /*is_hit=*/true);
    }
    CountHit(entry, entry.spec.is_widened());
    return {.code = &entry};
  }

  /// `Get` always waits, and so does a call that has no fallback to run meanwhile.
  [[nodiscard]] Decision DecideFor(std::uint64_t hash, const EntryBase* entry) const {
    if (Stables::kCount != 0 && hash == FormHints::kHashOfResting) return Decision::Decline(Reason::kSlower);
    return program_.decider->Decide(program_, reader_, hash, entry,
                                    /*must_wait=*/caller_ != Caller::kTryGet && !FallsBack());
  }

  /// Says whether the key's build has failed, and the caller gets that error in place of a fallback's answer.
  [[nodiscard]] bool MustReportFailure(Decision decision) const {
    return decision.reason() == Reason::kError && !FallsBack();
  }

  /// Drops the hazard pointer before a build or a fallback. Otherwise the last entry that the search touched could not
  /// be unloaded until the call ended.
  void StopProtecting() const { HeldReader::StopProtecting(program_, reader_); }

  static Outcome Declined(Decision decision, std::uint64_t hash) {
    return {.reason = decision.reason(), .timed = decision.is_timed(), .timed_hash = hash};
  }

  [[nodiscard]] Outcome Obtain(Specialization spec, Decision decision, std::uint64_t hash,
                               [[maybe_unused]] Borrowed<Params>... arguments) const {
    if constexpr (Stables::kCount != 0)
      program_.core->SetForm(program_, spec, Stables::Of(arguments...), /*must_fit=*/caller_ == Caller::kGet);
    Outcome outcome = program_.core->Obtain(program_, std::move(spec), decision, deadline_);
    if (outcome.code != nullptr && outcome.code->is_on_trial()) {
      return RouteTrial(*outcome.code, outcome.owner, outcome.was_ready);
    }
    if (outcome.was_ready) CountHit(*outcome.code, outcome.code->spec.is_widened());
    outcome.timed = outcome.code == nullptr && decision.is_timed();
    outcome.timed_hash = hash;
    return outcome;
  }

 private:
  using Stables = StableArguments<Params...>;

  /// Either the Reader or `owner` keeps `entry` alive.
  [[nodiscard, gnu::noinline]] Outcome RouteTrial(EntryBase& entry, const std::shared_ptr<EntryBase>& owner,
                                                  bool is_hit) const {
    Outcome outcome = program_.core->RouteTrial(program_, entry, reader_, caller_, deadline_);
    if (!outcome.owner && owner) outcome.owner = owner;
    if (outcome.code != nullptr && is_hit) CountHit(*outcome.code, outcome.code->spec.is_widened());
    return outcome;
  }

  [[nodiscard]] bool FallsBack() const { return caller_ == Caller::kCall && program_.has_fallback; }

  ProgramState& program_;
  Reader& reader_;
  Caller caller_;
  Deadline deadline_;
};

}  // namespace hotforge::detail

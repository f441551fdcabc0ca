#pragma once

#include <boost/container_hash/hash.hpp>
#include <cstddef>
#include <cstdint>
#include <hotforge/detail/dispatch/router.hpp>
#include <hotforge/detail/dispatch/widened_key.hpp>
#include <hotforge/detail/residency/failure.hpp>
#include <optional>
#include <utility>

namespace hotforge::detail {

/// What a search of the variants found. The call's Reader protects `variant`.
struct VariantSearch {
  std::size_t level;
  EntryBase* variant;  // It is the narrowest that is ready, or else the entry at `level`, or null.
  bool is_ready;
  bool timed;  // The call is to be timed in that variant.
};

template <FunctionType F>
class VariantRouter;

/// Routes the calls of a program that has a Widenable parameter. A variant is code that leaves some of the key to run
/// time, and so serves many signatures. A call takes its exact code if that is ready, else a variant, and else has one
/// of the two built. `Get` wants exact code, and so does not use this class. Like a Router, it is a local variable of
/// one call, which must hold `reader`.
template <class R, class... Params>
class VariantRouter<R(Params...)> {
 public:
  VariantRouter(ProgramState& program, Reader& reader, Caller caller)
      : program_(program), reader_(reader), caller_(caller) {}

  Outcome Route(Borrowed<Params>... arguments) const {
    const KeyHash hash = exact().Hash(arguments...);
    if (!hash.valid) return exact().Route(arguments...);
    EntryBase* entry = exact().Find(hash.value, arguments...);
    if (IsReady(entry)) return exact().Hit(*entry);
    // This is read first, since the next search ends the protection of `entry`.
    const bool may_build_exact = MayBuild(entry);
    const VariantSearch search = SearchVariants(hash.value, arguments...);
    if (search.is_ready) return Serve(search, hash.value, may_build_exact, arguments...);
    return entry != nullptr ? exact().Route(arguments...) : RouteWithoutVariant(search, arguments...);
  }

  // A call whose exact key has no entry may take the next three steps in place of `Route`. The usual one then never
  // builds an Outcome, and keeps this object in registers.

  [[nodiscard, gnu::always_inline]] VariantSearch SearchVariants(std::uint64_t hash,
                                                                 Borrowed<Params>... arguments) const {
    const std::size_t level = program_.widening->level();
    EntryBase* variant = FindVariant(level, arguments...);
    const bool is_ready = IsReady(variant);
    const bool timed =
        is_ready && program_.time_calls &&
        ColdCallTimes::ShouldTime(program_.profile.cold_times.Find(hash), /*first_request=*/true, reader_);
    return {level, variant, is_ready, timed};
  }

  /// Counts a hit and returns true if the call has nothing else to do but run the variant.
  [[nodiscard, gnu::always_inline]] bool HitsAtOnce(const VariantSearch& search) const {
    if (!search.is_ready || ChecksColdTime(search) || search.variant->is_on_trial()) [[unlikely]] {
      return false;
    }
    exact().CountHit(*search.variant, /*widened=*/true);
    return true;
  }

  Outcome RouteAfter(VariantSearch search, std::uint64_t hash, Borrowed<Params>... arguments) const {
    return search.is_ready ? Serve(search, hash, /*may_build_exact=*/true, arguments...)
                           : RouteWithoutVariant(search, arguments...);
  }

  /// Adds the time of one call to the total of the key that the call is waiting for: the widest variant's if that has
  /// yet to be built, and else its own.
  void AddColdTime(Duration time, Borrowed<Params>... arguments) const {
    const KeyHash hash = exact().Hash(arguments...);
    if (!hash.valid) return;
    if (IsReady(exact().Find(hash.value, arguments...))) return exact().AddColdTime(time, arguments...);
    const std::size_t level = program_.widening->level();
    const EntryBase* variant = FindVariant(level, arguments...);
    const bool awaits_variant = level > 0 && !IsReady(variant) && !HasFailedForNow(variant);
    const std::uint64_t key = awaits_variant ? WideHash(program_.widening->PatternAt(level), arguments...) : hash.value;
    program_.profile.cold_times.AddCall(key, time, reader_);
  }

 private:
  using Wide = WidenedKey<Params...>;

  [[nodiscard, gnu::always_inline]] Router<R(Params...)> exact() const { return {program_, reader_, caller_}; }

  [[gnu::always_inline]] std::uint64_t WideHash(const Mask* pattern, Borrowed<Params>... arguments) const {
    return StableArguments<Params...>::Hash(program_, Wide::Hash(pattern, arguments...), arguments...);
  }

  /// Returns the narrowest variant that is ready for this call. If there is none, it returns the entry of the widest,
  /// which may be null.
  [[gnu::always_inline]] EntryBase* FindVariant(std::size_t level, Borrowed<Params>... arguments) const {
    const Widening& widening = *program_.widening;
    EntryBase* variant = nullptr;
    for (std::size_t i = widening.first_level(); i <= level && !IsReady(variant); ++i) {
      const Mask* pattern = widening.PatternAt(i);
      const std::uint64_t hash = WideHash(pattern, arguments...);
      const auto matches = [&](const EntryBase& entry) __attribute__((always_inline)) {
        return StableArguments<Params...>::HasForm(entry, hash) && Wide::Matches(entry.key, pattern, arguments...);
      };
      variant = program_.index.widened.Find(hash, reader_, matches);
    }
    return variant;
  }

  /// Where the cache times the calls itself, a total grows only with timed ones, so only those need to check it.
  [[nodiscard, gnu::always_inline]] bool ChecksColdTime(const VariantSearch& search) const {
    return search.timed || !program_.time_calls || caller_ != Caller::kCall;
  }

  /// Sends the call to a ready variant, unless its signature has now spent enough time there to pay for exact code.
  Outcome Serve(const VariantSearch& search, std::uint64_t hash, bool may_build_exact,
                Borrowed<Params>... arguments) const {
    if (may_build_exact && ChecksColdTime(search)) {
      if (Outcome built = BuildExactIfPaidFor(hash, arguments...); built.code != nullptr) return built;
    }
    Outcome outcome = exact().Hit(*search.variant);
    if (!outcome.timed) {
      outcome.timed = search.timed;
      outcome.timed_hash = hash;
    }
    return outcome;
  }

  /// The policy's `DecideInVariant` says when exact code is due. Its `Decide` then says how that code is built, with
  /// the variant in the place of a fallback.
  Outcome BuildExactIfPaidFor(std::uint64_t hash, Borrowed<Params>... arguments) const {
    const ColdTime time = program_.profile.cold_times.Find(hash);
    Facts facts;
    program_.profile.AddTimes(time, program_.store != nullptr, facts);
    Decision decision = program_.decider->DecideInVariant(facts);
    if (decision.action() == Decision::Action::kLoadOnly) program_.profile.cold_times.MarkStoreAsked(hash);
    if (decision.action() == Decision::Action::kWait || decision.action() == Decision::Action::kBackground) {
      if (program_.core->limits().compiling_forbidden.load(std::memory_order_relaxed)) return {};
      decision = program_.decider->Decide(program_, reader_, hash, nullptr, /*must_wait=*/false);
    }
    if (decision.action() == Decision::Action::kLoadOnly && time.store_was_asked()) return {};
    return exact().Follow(decision, hash, arguments...);
  }

  /// Handles a call that has neither an exact entry nor a ready variant.
  [[gnu::noinline]] Outcome RouteWithoutVariant(const VariantSearch& search, Borrowed<Params>... arguments) const {
    const std::size_t level = search.level;
    if (level < Widening::kLastLevel) AddExample(level, arguments...);
    if (program_.widening->level() != level) return Route(arguments...);  // There is a wider pattern now.
    if (level > 0 && !HasFailedForNow(search.variant)) {
      Outcome outcome = BuildVariant(program_.widening->PatternAt(level), search.variant, arguments...);
      if (outcome.error.ok()) return outcome;
    }
    return exact().Route(arguments...);
  }

  /// Has the call decided, and that decision carried out, for its key under `pattern`.
  Outcome BuildVariant(const Mask* pattern, const EntryBase* variant, Borrowed<Params>... arguments) const {
    program_.profile.cold_times.Reserve();  // So a call that the variant serves never allocates.
    const std::uint64_t hash = WideHash(pattern, arguments...);
    const Decision decision = exact().DecideFor(hash, variant);
    if (exact().MustReportFailure(decision)) return {.error = variant->failure};
    exact().StopProtecting();
    if (decision.action() == Decision::Action::kDecline) return exact().Declined(decision, hash);
    if (program_.store != nullptr) {
      // Exact code from the store is both better and cheaper than a new variant.
      if (Outcome stored = exact().Follow(Decision::LoadOnly(), hash, arguments...); stored.code != nullptr) {
        return stored;
      }
    }
    return exact().Obtain(Wide::Record(program_.declaration, pattern, arguments...), decision, hash, arguments...);
  }

  /// Says whether a key with this entry could start a build: it has none, or its failure is due to be tried again.
  [[nodiscard, gnu::always_inline]] bool MayBuild(const EntryBase* entry) const {
    return entry == nullptr || (entry->state() == EntryState::kFailed && RetryIsDue(*entry, program_.core->clock()));
  }

  [[nodiscard]] bool HasFailedForNow(const EntryBase* entry) const {
    return entry != nullptr && entry->state() == EntryState::kFailed && !MayBuild(entry);
  }

  /// Shows the call to the program's Widening, unless that has already seen one like it at this level.
  void AddExample(std::size_t level, Borrowed<Params>... arguments) const {
    const Mask* pattern = program_.widening->PatternAt(level);
    std::size_t digest = level + 1;
    const auto mix = [&digest](std::size_t parameter, std::size_t /*bit*/, Word value) {
      boost::hash_combine(digest, parameter);
      boost::hash_combine(digest, value);
    };
    Wide::ForEachPosition(pattern, mix, arguments...);
    if (program_.widening->HasSeen(digest)) return;
    Widening::Example example(sizeof...(Params) * kMaskBits);
    const auto keep = [&example](std::size_t parameter, std::size_t bit, Word value) {
      // Extents past the mask's width share its last bit, so they are mixed into one word.
      Word& kept = example[parameter * kMaskBits + bit];
      kept = kept * 0x9E3779B97F4A7C15 + value;
    };
    Wide::ForEachPosition(pattern, keep, arguments...);
    program_.core->AddWideningExample(program_, level, digest, example);
  }

  ProgramState& program_;
  Reader& reader_;
  Caller caller_;
};

}  // namespace hotforge::detail

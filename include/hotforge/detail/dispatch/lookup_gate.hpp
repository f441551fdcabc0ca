#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <hotforge/detail/dispatch/call_site.hpp>
#include <hotforge/detail/dispatch/held_reader.hpp>
#include <hotforge/detail/dispatch/router.hpp>
#include <hotforge/detail/dispatch/variant_router.hpp>
#include <hotforge/signature.hpp>
#include <type_traits>
#include <utility>

namespace hotforge::detail {

template <FunctionType F>
class LookupGate;

/// Keeps a caller that has the function itself from being slowed by the cache. While the program's LookupAccount is
/// overdrawn the gate is *closed*, and calls skip the lookup. It has no state, so any thread may use it.
///
/// Now and then, open or closed, it *weighs* a call: it times the lookup, and books that against what the code saves,
/// for all of the thread's calls since the last. Such a call goes through the cache, and the calls that were skipped
/// count toward its compile. So code that pays is still built, and opens the gate.
template <class R, class... Params>
class LookupGate<R(Params...)> {
 public:
  /// If this returns true, it has counted the call as one of the fallback. `reader` is what `Readers::FirstIfIdle` has
  /// just returned, and is set to null if it may no longer be idle.
  [[gnu::always_inline]] static bool IsClosed(ProgramState& program, Reader*& reader, Borrowed<Params>... arguments) {
    if (reader == nullptr || CallsOf(*reader) >= reader->next_weighing) [[unlikely]] {
      reader = nullptr;
      return WeighIfDue(program, CallSite().frame(), arguments...);
    }
    return Skips(program, *reader);
  }

 private:
  static constexpr bool kHasLongKey = Signature<R(Params...)>::kMostWords >= UINT32_MAX;
  static constexpr std::uint64_t kLongestStride = 4096;
  static constexpr int kTimesAWeighing = 128;
  // A bare search leaves out this much of what a hit costs, and of what any other call does.
  static constexpr Duration kRestOfHit{2};
  static constexpr Duration kRestOfMiss{20};
  static constexpr Duration kExit{50};  // A failed guard costs this much, beside any look.
  static constexpr Duration kLongSearch{1000};

  /// What a search found, and how long it took.
  struct Search {
    std::uint64_t hash = 0;
    const EntryBase* entry = nullptr;  // The Reader protects it.
    Duration time{};
  };

  [[gnu::always_inline]] static std::uint64_t CallsOf(const Reader& reader) {
    return reader.hits.load(std::memory_order_relaxed) + reader.fallbacks.load(std::memory_order_relaxed);
  }

  [[gnu::always_inline]] static bool Skips(const ProgramState& program, Reader& reader) {
    return program.profile.lookups.is_closed() && (Reader::Increment(reader.fallbacks), true);
  }

  [[gnu::noinline]] static bool WeighIfDue(ProgramState& program, std::uintptr_t site, Borrowed<Params>... arguments) {
    const HeldReader held(program, site);
    Reader& reader = held.get();
    const std::uint64_t calls = CallsOf(reader);
    if (calls < reader.next_weighing) return Skips(program, reader);
    Reader::Weighing& last = reader.weighing;
    const Duration now = program.core->clock().Now();
    const bool is_due = now >= last.next_time && calls > last.calls;
    if (is_due) Weigh(program, reader, now, arguments...);
    if (last.calls == 0) last.time = now;
    reader.next_weighing = calls + last.stride;
    return !is_due && Skips(program, reader);
  }

  static void Weigh(ProgramState& program, Reader& reader, Duration now, Borrowed<Params>... arguments) {
    Reader::Weighing& last = reader.weighing;
    const Duration elapsed = last.calls != 0 ? now - last.time : Duration();
    const auto calls = static_cast<Duration::rep>(CallsOf(reader) - std::exchange(last.calls, CallsOf(reader)));
    last.time = now;

    const Search search = TimeSearch(program, reader, arguments...);
    const bool is_ready = IsReady(search.entry);
    const bool has_lost = is_ready && search.entry->has_lost.load(std::memory_order_relaxed);
    const bool is_on_trial = is_ready && search.entry->is_on_trial() && !has_lost;
    const Duration saving = is_ready && !has_lost ? Duration(search.entry->saving.load()) - kRestOfHit : -kRestOfMiss;
    const ColdTime cold = is_ready ? ColdTime() : program.profile.cold_times.Find(search.hash);
    // No code could make up for such a search.
    const bool is_hopeless = !is_ready && search.time > kLongSearch && (!cold || search.time > cold.call_time());

    LookupAccount& account = program.profile.lookups;
    if (account.is_closed() && cold && !is_hopeless) {
      program.profile.cold_times.AddCalls(search.hash, std::min(cold.call_time() * calls, elapsed), reader);
    }
    // A hundredth of the time is allowed.
    const Duration gain = (saving - search.time) * calls + elapsed / 100 -
                          (std::max(saving, Duration()) + kExit) * CallsThatExit(program, calls);
    account.Add(gain, is_on_trial);
    if (kHasLongKey && account.is_closed() && gain < Duration() && (is_ready || is_hopeless) &&
        !account.has_warned.exchange(true)) {
      program.core->NoteCostlyLookups(program);
    }

    // An open gate must soon notice that keys have become long, or that lookups lose.
    const Duration cost = program.core->clock().Now() - now;
    const bool is_urgent = !account.is_closed() && gain < Duration();
    last.next_time = now + cost * (is_urgent ? 8 : kTimesAWeighing);
    const auto in_a_while = static_cast<std::uint64_t>(8 * kLongSearch / (search.time + Duration(1)));
    last.stride = std::clamp<std::uint64_t>(account.is_closed() ? 2 * last.stride : in_a_while, 1, kLongestStride);
    if (account.is_closed() && elapsed > 2 * cost * kTimesAWeighing)
      last.stride = std::max<std::uint64_t>(last.stride / 4, 1);
  }

  /// Estimates how many of `calls` have run the code of another form, or would have, and so save nothing. While the
  /// gate is closed, the last weighed call stands for all.
  static Duration::rep CallsThatExit(ProgramState& program, Duration::rep calls) {
    if constexpr (StableArguments<Params...>::kCount == 0) return 0;
    LookupAccount& account = program.profile.lookups;
    const Duration::rep exits = account.TakeNewExits(program.watcher->exits.load(std::memory_order_relaxed));
    return account.is_closed() && exits != 0 ? calls : std::min(exits, calls);
  }

  /// Takes the better of two tries, so that neither cold caches nor a preemption count. A short search is repeated,
  /// since reading the clock takes longer than it does.
  static Search TimeSearch(ProgramState& program, Reader& reader, Borrowed<Params>... arguments) {
    const Clock& clock = program.core->clock();
    Search search{.time = Duration::max()};
    for (int tries = 0, repeats = 1; tries < 2; ++tries, repeats = search.time < kLongSearch / 4 ? 32 : 1) {
      const Duration start = clock.Now();
      for (int i = 0; i < repeats; ++i) {
        const auto find = [&](const auto&... walked) {
          Find<AfterWalk<Params>...>(program, reader, search, walked...);
        };
        find(WalkIfGraph<Params>(arguments, program.max_constant_bytes)...);
      }
      search.time = std::min(search.time, (clock.Now() - start) / repeats);
    }
    return search;
  }

  template <class... Walked>
  static void Find(ProgramState& program, Reader& reader, Search& search,
                   std::type_identity_t<Borrowed<Walked>>... arguments) {
    const Router<R(Walked...)> router(program, reader, Caller::kCall);
    const KeyHash hash = router.Hash(arguments...);
    search.hash = hash.value;
    search.entry = hash.valid ? router.Find(hash.value, arguments...) : nullptr;
    if constexpr (Signature<R(Params...)>::kWidenable) {
      if (!hash.valid || IsReady(search.entry)) return;
      search.entry =
          VariantRouter<R(Walked...)>(program, reader, Caller::kCall).SearchVariants(hash.value, arguments...).variant;
    }
  }
};

}  // namespace hotforge::detail

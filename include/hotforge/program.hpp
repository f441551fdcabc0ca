#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <chrono>
#include <concepts>
#include <functional>
#include <hotforge/attempt.hpp>
#include <hotforge/backend.hpp>
#include <hotforge/bound.hpp>
#include <hotforge/detail/dispatch/bound_code.hpp>
#include <hotforge/detail/dispatch/call_site.hpp>
#include <hotforge/detail/dispatch/fallback.hpp>
#include <hotforge/detail/dispatch/held_reader.hpp>
#include <hotforge/detail/dispatch/lookup_gate.hpp>
#include <hotforge/detail/dispatch/promise_check.hpp>
#include <hotforge/detail/dispatch/registration.hpp>
#include <hotforge/detail/dispatch/result.hpp>
#include <hotforge/detail/dispatch/router.hpp>
#include <hotforge/detail/dispatch/turn_timer.hpp>
#include <hotforge/detail/dispatch/variant_router.hpp>
#include <hotforge/detail/profile/call_timer.hpp>
#include <hotforge/detail/profile/queued_samples.hpp>
#include <hotforge/entry.hpp>
#include <hotforge/lease.hpp>
#include <hotforge/signature.hpp>
#include <hotforge/stats.hpp>
#include <hotforge/warm_up.hpp>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <utility>

namespace hotforge {

/// A function whose code is specialized and cached; `Cache::Define` makes one. Copies share everything, and the
/// entries are released with the last. It may outlive its Cache. Any number of threads may use one at once.
template <Backend B, class R, class... Params>
class Program<B, R(Params...)> {
 public:
  /// A call returns `StatusOr<R>`. For `void` it returns `Status`, and if `R` is a `Status` or a `StatusOr`, just `R`.
  using Result = detail::ResultFor<R>;
  /// This is the type that `Get` returns.
  using Lease = hotforge::Lease<B, R(Params...)>;

  // With no move, a Program is never empty.
  Program(const Program&) = default;
  Program& operator=(const Program&) = default;
  ~Program() = default;

  /// Runs compiled code or the fallback, as the policy says. Without a fallback it waits for the code.
  [[gnu::always_inline]] Result operator()(detail::Passed<Params>... arguments) const {
    return Call([this] { return state_->index.readers.FirstIfIdle(detail::ThisThread()); },
                std::forward<detail::Passed<Params>>(arguments)...);
  }

  /// Takes the `Const` arguments, and returns a Bound: a callable for the other arguments, which follows the policy and
  /// soon needs no lookup. It copies numbers, and takes over rvalues. It borrows views and other lvalues, which must
  /// outlive it and must not change.
  template <class... Given>
  [[nodiscard]] auto Bind(Given&&... constants) const {
    return detail::MakeBound<detail::BoundCode<B, R(Params...)>, R(Params...)>(*this,
                                                                               std::forward<Given>(constants)...);
  }

  /// Waits for the exact code, whatever the policy, and returns a Lease that calls it with no lookup. With `Tuned`
  /// parameters, it gives the best code so far.
  [[nodiscard]] absl::StatusOr<Lease> Get(detail::Borrowed<Params>... arguments) const {
    return GetUntil(detail::kNoDeadline, arguments...);
  }

  /// Is like `Get`, but returns `DeadlineExceeded` if the code is not ready by `deadline`. The build runs in the
  /// background and goes on afterwards, so a later call finds its code. Code that is ready is returned at any time.
  [[nodiscard, gnu::noinline]] absl::StatusOr<Lease> GetUntil(std::chrono::steady_clock::time_point deadline,
                                                              detail::Borrowed<Params>... arguments) const {
    const detail::HeldReader held(*state_, detail::ThisFrame());
    const detail::Outcome outcome =
        detail::Router<R(Params...)>(*state_, held.get(), detail::Caller::kGet, deadline).Route(arguments...);
    if (outcome.code == nullptr) return outcome.error;
    return Lease(outcome.code->shared_from_this());
  }

  /// Follows the policy as a call does, but runs nothing. So the caller chooses what runs, and knows which it was.
  [[gnu::noinline]] Attempt<Lease> TryGet(detail::Borrowed<Params>... arguments) const {
    const detail::HeldReader held(*state_, detail::ThisFrame());
    const detail::Outcome outcome = Router(*state_, held.get(), detail::Caller::kTryGet).Route(arguments...);
    if (outcome.code == nullptr) return Attempt<Lease>(outcome.reason, outcome.error);
    return Attempt<Lease>(Lease(outcome.code->shared_from_this()));
  }

  /// Counts `cost` as the time of one such call in the fallback, or in a widened variant, where the cache cannot time
  /// it, as after `TryGet`. Only keyed values are read.
  [[gnu::noinline]] void ReportCost(Duration cost, detail::Borrowed<Params>... arguments) const {
    const detail::HeldReader held(*state_, detail::ThisFrame());
    Router(*state_, held.get(), detail::Caller::kTryGet).AddColdTime(cost, arguments...);
  }

  /// Returns the Specialization that such a call would have. Only keyed values are read, so other pointers may be null.
  [[nodiscard]] absl::StatusOr<Specialization> Specialize(detail::Borrowed<Params>... arguments) const {
    absl::StatusOr<Specialization> spec =
        Signature::Record(state_->declaration, state_->max_constant_bytes, arguments...);
    if constexpr (Stables::kCount != 0) {
      if (spec.ok()) state_->core->SetForm(*state_, *spec, Stables::Of(arguments...), /*must_fit=*/true);
    }
    return spec;
  }

  /// Builds, in parallel, specializations from this program's `Specialize`. It tries them all, and returns the first
  /// error.
  absl::Status WarmUp(std::span<const Specialization> specs, const WarmUpOptions& options = {}) const {
    return state_->core->WarmUp(*state_, specs, options);
  }

  /// Does for this program alone what `Cache::Clear` does: it drops the code and the remembered failures, and cancels
  /// the queued builds. Stored code stays.
  [[gnu::always_inline]] void Clear() const { state_->core->Clear(state_, detail::CallSite().frame()); }

  /// Returns the name that the program was defined with.
  [[nodiscard]] const std::string& name() const { return state_->declaration->name; }
  /// Returns this program's counts.
  [[nodiscard]] hotforge::Stats Stats() const { return state_->core->StatsOf(*state_); }

 private:
  friend struct detail::ProgramAccess;
  friend class detail::BoundCode<B, R(Params...)>;
  using Signature = hotforge::Signature<R(Params...)>;
  template <FunctionType F>
  using RouterFor = std::conditional_t<Signature::kWidenable, detail::VariantRouter<F>, detail::Router<F>>;
  using Router = RouterFor<R(Params...)>;
  using Stables = detail::StableArguments<Params...>;
  using Fallback = typename detail::FallbackTraits<typename Signature::Prototype>::Holder;

  static constexpr bool kHasQueuedTimer = detail::HasQueuedTimer<typename B::Executable, detail::Passed<Params>...>;

  /// What all copies of one Program share. It is immutable.
  struct Definition {
    Definition(std::shared_ptr<detail::Core> core, detail::ProgramSetup setup, Fallback given)
        : registration(std::move(core), std::move(setup)), fallback(std::move(given)) {}
    const detail::Registration registration;
    const Fallback fallback;
  };

  Program(std::shared_ptr<detail::Core> core, detail::ProgramSetup setup, Fallback fallback)
      : definition_(
            std::make_shared<const Definition>(std::move(core), ForTuning(std::move(setup)), std::move(fallback))),
        state_(&definition_->registration.state()) {}

  static detail::ProgramSetup ForTuning(detail::ProgramSetup setup) {
    setup.tuned = detail::ListTunedParameters<Params...>();
    setup.has_queued_timer = kHasQueuedTimer;
    return setup;
  }

  [[gnu::always_inline]] detail::KeyHash Hash(detail::Borrowed<Params>... arguments) const {
    return Signature::Hash(state_->max_constant_bytes, arguments...);
  }

  [[gnu::always_inline]] static bool Matches(const detail::EntryBase& entry, detail::Borrowed<Params>... arguments) {
    return Signature::Matches(Signature::kMostWords <= detail::kShortKeyWords ? entry.short_key.data() : entry.key,
                              arguments...);
  }

  /// `find_reader` does what `Readers::FirstIfIdle` does.
  template <std::invocable FindReader>
  [[gnu::always_inline]] Result Call(const FindReader& find_reader, detail::Passed<Params>&&... arguments) const {
    // The usual hit runs here. A key that is certainly absent goes to `CallAbsent`, and every other case to
    // `CallFromTheStart`.
    const detail::CallSite site;
    if constexpr ((detail::kIsGraph<Params> || ...))
      return CallFromTheStart(site.frame(), std::forward<detail::Passed<Params>>(arguments)...);
    detail::ProgramState& state = *state_;
    const std::uint64_t hash = Stables::Hash(state, Hash(arguments...).value, arguments...);
    detail::Reader* reader = find_reader();
    if (reader != nullptr) [[likely]] {
      reader->frame.store(site.frame(), std::memory_order_relaxed);
      const auto [entry, absent] = state.index.exact.Probe(hash, *reader);
      if (absent) return CallAbsent(*reader, hash, std::forward<detail::Passed<Params>>(arguments)...);
      const detail::HeldReader held(state, *reader, detail::HeldReader::AlreadyProtecting{});
      // An entry has a mark while it is new, on trial or watched by eviction, so one with none is ready.
      if (entry != nullptr && entry->marks.load(std::memory_order_acquire) == 0 && Stables::HasForm(*entry, hash) &&
          Matches(*entry, arguments...)) [[likely]] {
        state.profile.CountHit(*entry, *reader, /*watched=*/false);
        if constexpr (Entry<B>::kRunsOutOfLine) {
          return RunCode(*entry, std::forward<detail::Passed<Params>>(arguments)...);
        } else {
          return RunCodeOutOfLine(*entry, std::forward<detail::Passed<Params>>(arguments)...);
        }
      }
    }
    return CallFromTheStart(site.frame(), std::forward<detail::Passed<Params>>(arguments)...);
  }

  /// Routes a call, and walks each of its graphs only once for a hit. A walk runs user code, so `reader` must be held.
  [[gnu::always_inline]] detail::Outcome Route(detail::Reader& reader, detail::Borrowed<Params>... arguments) const {
    const auto route = [&](const auto&... walked) {
      return RouterFor<R(detail::AfterWalk<Params>...)>(*state_, reader, detail::Caller::kCall).Route(walked...);
    };
    return route(detail::WalkIfGraph<Params>(arguments, state_->max_constant_bytes)...);
  }

  /// Continues a call whose exact key has no entry. A declined call runs the fallback without searching that table
  /// again, and others go to a variant or to the Builder.
  [[gnu::noinline]] Result CallAbsent(detail::Reader& reader, std::uint64_t hash,
                                      detail::Passed<Params>&&... arguments) const {
    {
      const detail::HeldReader held(*state_, reader);
      if (Stables::kCount != 0 || !Hash(arguments...).valid)
        return CallHolding(reader, std::forward<detail::Passed<Params>>(arguments)...);
      if constexpr (Signature::kWidenable) {
        const Router router(*state_, reader, detail::Caller::kCall);
        const detail::VariantSearch search = router.SearchVariants(hash, arguments...);
        if (router.HitsAtOnce(search)) [[likely]] {
          return RunCode(*search.variant, std::forward<detail::Passed<Params>>(arguments)...);
        }
        return CallAfterSearch(search, reader, hash, std::forward<detail::Passed<Params>>(arguments)...);
      } else {
        const Decision decision =
            state_->decider->Decide(*state_, reader, hash, nullptr, /*must_wait=*/!state_->has_fallback);
        if (decision.action() != Decision::Action::kDecline || decision.is_timed()) [[unlikely]] {
          return CallAsDecided(decision, reader, hash, std::forward<detail::Passed<Params>>(arguments)...);
        }
        detail::Reader::Increment(reader.fallbacks);
      }
    }
    // The Reader is idle again, so a fallback that calls this program, or is suspended, needs no second one.
    return RunFallback(std::forward<detail::Passed<Params>>(arguments)...);
  }

  [[gnu::noinline]] Result CallAsDecided(Decision decision, detail::Reader& reader, std::uint64_t hash,
                                         detail::Passed<Params>&&... arguments) const {
    return Run(Router(*state_, reader, detail::Caller::kCall).Follow(decision, hash, arguments...), reader,
               std::forward<detail::Passed<Params>>(arguments)...);
  }

  [[gnu::noinline]] Result CallAfterSearch(detail::VariantSearch search, detail::Reader& reader, std::uint64_t hash,
                                           detail::Passed<Params>&&... arguments) const
    requires Signature::kWidenable
  {
    return Run(Router(*state_, reader, detail::Caller::kCall).RouteAfter(search, hash, arguments...), reader,
               std::forward<detail::Passed<Params>>(arguments)...);
  }

  /// Handles any call, with no shortcut.
  [[gnu::noinline]] Result CallFromTheStart(std::uintptr_t site, detail::Passed<Params>&&... arguments) const {
    const detail::HeldReader held(*state_, site);
    return CallHolding(held.get(), std::forward<detail::Passed<Params>>(arguments)...);
  }

  [[gnu::noinline]] Result CallHolding(detail::Reader& reader, detail::Passed<Params>&&... arguments) const {
    detail::Outcome outcome = Route(reader, arguments...);
    LookAgainNowAndThen(outcome, reader, arguments...);
    if constexpr ((detail::kIsGraph<Params> || ...) && requires { B::kHotforgeGuardsConstants; }) {
      if (detail::PromiseCheck<Params...>::IsDue(*state_, outcome)) [[unlikely]] {
        return RunAndCheck(std::move(outcome), reader, std::forward<detail::Passed<Params>>(arguments)...);
      }
    }
    return Run(std::move(outcome), reader, std::forward<detail::Passed<Params>>(arguments)...);
  }

  [[gnu::noinline]] Result RunAndCheck(detail::Outcome&& outcome, detail::Reader& reader,
                                       detail::Passed<Params>&&... arguments) const {
    const detail::PromiseCheck<Params...> check(*state_, reader, outcome, arguments...);
    Result result = Run(std::move(outcome), reader, std::forward<detail::Passed<Params>>(arguments)...);
    check.Finish();
    return result;
  }

  /// The fallback has no guards, so nothing else would notice that a `Stable` object now deserves code.
  [[gnu::always_inline]] void LookAgainNowAndThen([[maybe_unused]] const detail::Outcome& outcome,
                                                  [[maybe_unused]] detail::Reader& reader,
                                                  [[maybe_unused]] detail::Borrowed<Params>... arguments) const {
    if constexpr (Stables::kCount != 0) {
      constexpr std::uint32_t kCallsForALook = 64;
      if (outcome.code == nullptr && outcome.reason == Reason::kSlower && reader.random.Below(kCallsForALook) == 0) {
        state_->core->LookAgain(*state_, Hash(arguments...).value, Stables::Of(arguments...));
      }
    }
  }

  /// Runs the outcome's code, or else the fallback, or else returns its error. The outcome owns nothing while either
  /// runs, since a `longjmp` would leak that.
  [[gnu::always_inline]] Result Run(detail::Outcome&& outcome, detail::Reader& reader,
                                    detail::Passed<Params>&&... arguments) const {
    if (outcome.owner) detail::HeldReader::TakeOver(*state_, reader, outcome.owner);
    if (outcome.code != nullptr && !outcome.timed && outcome.turn.trial == 0) [[likely]] {
      return RunCode(*outcome.code, std::forward<detail::Passed<Params>>(arguments)...);
    }
    const bool falls_back = state_->has_fallback && (outcome.allows_fallback || state_->falls_back_on_any_error);
    if (outcome.code == nullptr && !falls_back) return outcome.error;
    outcome.error = absl::OkStatus();
    if (outcome.code == nullptr) detail::Reader::Increment(reader.fallbacks);
    if (outcome.turn.trial != 0) return RunTurn(outcome, reader, std::forward<detail::Passed<Params>>(arguments)...);
    if (!outcome.timed) return RunFallback(std::forward<detail::Passed<Params>>(arguments)...);
    return RunTimed(outcome.code, outcome.timed_hash, reader, std::forward<detail::Passed<Params>>(arguments)...);
  }

  /// Times a variant, or the fallback if `variant` is null.
  [[gnu::noinline]] Result RunTimed(const detail::EntryBase* variant, std::uint64_t hash, detail::Reader& reader,
                                    detail::Passed<Params>&&... arguments) const {
    const auto run = [&]() __attribute__((always_inline)) -> Result {
      if (variant != nullptr) return RunCode(*variant, std::forward<detail::Passed<Params>>(arguments)...);
      return RunFallback(std::forward<detail::Passed<Params>>(arguments)...);
    };
    if constexpr (detail::HasStaticQueuedTimer<typename B::Executable, detail::Passed<Params>...>) {
      const detail::QueuedCallTimer timer(state_->core->clock(), state_->profile.queued_samples, reader, hash,
                                          [&] { return B::Executable::StartTimer(std::as_const(arguments)...); });
      return run();
    } else {
      const detail::CallTimer timer(state_->core->clock(), state_->profile.cold_times, reader, hash);
      return run();
    }
  }

  /// Runs one side of a trial, and gives the Tuner its time.
  [[gnu::noinline]] Result RunTurn(const detail::Outcome& outcome, detail::Reader& reader,
                                   detail::Passed<Params>&&... arguments) const {
    if constexpr (kHasQueuedTimer) {
      auto timer = static_cast<const Entry<B>*>(outcome.code)->executable().StartTimer(std::as_const(arguments)...);
      // A call that cannot be timed tells the trial nothing, and may be recorded to run many times.
      if (const auto best = timer ? nullptr : state_->core->BestOtherThan(*state_, *outcome.code))
        return RunCode(*best, std::forward<detail::Passed<Params>>(arguments)...);
      Result result = RunCode(*outcome.code, std::forward<detail::Passed<Params>>(arguments)...);
      if (result.ok() && timer) {
        timer->Stop();
        state_->core->EndTurn(outcome, std::nullopt, std::move(timer));
      } else if (!result.ok() && state_->core->EndTurn(outcome, std::nullopt, nullptr)) {
        // Such a call has queued nothing and has left its arguments alone, so another candidate can take it.
        return CallHolding(reader, std::forward<detail::Passed<Params>>(arguments)...);  // NOLINT(*-use-after-move)
      }
      return result;
    } else {
      detail::TurnTimer timer(*state_, outcome);
      Result result = outcome.code != nullptr
                          ? RunCode(*outcome.code, std::forward<detail::Passed<Params>>(arguments)...)
                          : RunFallback(std::forward<detail::Passed<Params>>(arguments)...);
      timer.Stop(result.ok());
      return result;
    }
  }

  [[gnu::always_inline]] static Result RunCode(const detail::EntryBase& entry, detail::Passed<Params>&&... arguments) {
    return detail::AsResult<R>([&]() -> R {
      return static_cast<const Entry<B>&>(entry).template Run<R, Params...>(
          std::forward<detail::Passed<Params>>(arguments)...);
    });
  }

  /// A user's executable may itself call this program, and that call must have another CallSite.
  [[gnu::noinline]] static Result RunCodeOutOfLine(const detail::EntryBase& entry,
                                                   detail::Passed<Params>&&... arguments) {
    return RunCode(entry, std::forward<detail::Passed<Params>>(arguments)...);
  }

  [[gnu::always_inline]] Result RunFallback(detail::Passed<Params>&&... arguments) const {
    return detail::AsResult<R>(
        [&]() -> R { return definition_->fallback(std::forward<detail::Passed<Params>>(arguments)...); });
  }

  std::shared_ptr<const Definition> definition_;
  detail::ProgramState* state_;  // It repeats the definition's pointer, to save a hit one load.
};

namespace detail {

/// Lets Hotforge's own classes reach the private parts of a Program.
struct ProgramAccess {
  template <class P, class... Arguments>
  static P Make(Arguments&&... arguments) {
    return P(std::forward<Arguments>(arguments)...);
  }

  /// Calls a Lease whose keyed arguments are known to be right.
  template <Backend B, class R, class... Params>
  static R CallUnchecked(const Lease<B, R(Params...)>& lease, std::type_identity_t<Passed<Params>>... arguments) {
    return lease.entry_->template Run<R, Params...>(std::forward<Passed<Params>>(arguments)...);
  }

  /// Returns `finish` of the program's result. While the LookupGate is closed, it calls `function` in place of both.
  template <Backend B, class R, class... Params, std::invocable<Passed<Params>...> Function,
            std::invocable<ResultFor<R>> Finish>
  [[gnu::always_inline]] static R CallThroughGate(const Program<B, R(Params...)>& program, Function function,
                                                  Finish finish, std::type_identity_t<Passed<Params>>&&... arguments) {
    const Readers& readers = program.state_->index.readers;
    Reader* reader = readers.FirstIfIdle(ThisThread());
    if (LookupGate<R(Params...)>::IsClosed(*program.state_, reader, arguments...)) {
      return std::invoke(function, std::forward<Passed<Params>>(arguments)...);
    }
    // Hashing a long key may run user code, which could take that Reader.
    constexpr bool kIsShort = Signature<R(Params...)>::kMostWords < UINT32_MAX;
    return finish(program.Call([&] { return kIsShort ? reader : readers.FirstIfIdle(ThisThread()); },
                               std::forward<Passed<Params>>(arguments)...));
  }

  template <Backend B, FunctionType F>
  static const BuildableProgram& StateOf(const Program<B, F>& program) {
    return *program.state_;
  }

  /// Makes a program run its fallback even for an argument that cannot be keyed, or while compiling is forbidden. Call
  /// it before any thread calls the program.
  template <Backend B, FunctionType F>
  static void FallBackOnAnyError(Program<B, F>& program) {
    program.state_->falls_back_on_any_error = true;
  }
};

}  // namespace detail
}  // namespace hotforge

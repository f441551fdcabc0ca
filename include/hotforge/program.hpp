#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <hotforge/attempt.hpp>
#include <hotforge/backend.hpp>
#include <hotforge/detail/fallback.hpp>
#include <hotforge/detail/invoke.hpp>
#include <hotforge/detail/visit.hpp>
#include <hotforge/detail/warm_up.hpp>
#include <hotforge/entry.hpp>
#include <hotforge/lease.hpp>
#include <hotforge/signature.hpp>
#include <hotforge/stats.hpp>
#include <hotforge/warm_up.hpp>
#include <memory>
#include <span>
#include <string>
#include <utility>

namespace hotforge {
namespace detail {
struct ProgramAccess;
}  // namespace detail

/// A function whose code is specialized and cached; `Cache::Define` makes one. Copies share everything, and the
/// entries are released with the last. It may outlive its Cache. Any number of threads may use one at once.
template <Backend B, class R, class... Params>
class Program<B, R(Params...)> {
 public:
  /// `StatusOr<R>`; `Status` for void; `R` itself if it is a `Status` or a `StatusOr`.
  using Result = detail::ResultFor<R>;
  using Lease = hotforge::Lease<B, R(Params...)>;

  // With no move, a Program is never empty.
  Program(const Program&) = default;
  Program& operator=(const Program&) = default;
  ~Program() = default;

  /// Runs compiled code or the fallback, as the policy says. Without a fallback it waits for the code.
  [[gnu::always_inline]] Result operator()(detail::Passed<Params>... arguments) const {
    // The usual hit and the usual miss, each in a straight line. Anything else starts again in `Call`.
    detail::ProgramState& state = *state_;
    const std::uint64_t hash = Hash(arguments...).value;
    detail::Reader* reader = state.readers.Guess(detail::ThisThread());
    if (reader != nullptr) [[likely]] {
      const auto [entry, absent] = state.table.Guess(hash, *reader);
      if (absent) return CallAbsent(*reader, hash, std::forward<detail::Passed<Params>>(arguments)...);
      const detail::Visit visit(*definition_, *reader);
      if (entry != nullptr && !entry->watched.load(std::memory_order_acquire) && Matches(*entry, arguments...))
          [[likely]] {
        state.CountHit(*entry, *reader, /*watched=*/false);
        return Run(*entry, std::forward<detail::Passed<Params>>(arguments)...);
      }
    }
    return Call(std::forward<detail::Passed<Params>>(arguments)...);
  }

  /// Waits for the code, whatever the policy. For warm-up and hot loops.
  [[nodiscard]] absl::StatusOr<Lease> Get(detail::Borrowed<Params>... arguments) const {
    detail::Outcome outcome = Request(true, arguments...);
    if (!outcome.ready) return std::move(outcome.error);
    return Lease(std::move(outcome.ready));
  }

  /// Follows the policy as a call does, but runs nothing, so the caller chooses, and knows, what runs.
  Attempt<Lease> TryGet(detail::Borrowed<Params>... arguments) const {
    detail::Outcome outcome = Request(false, arguments...);
    if (!outcome.ready) return Attempt<Lease>(outcome.reason, std::move(outcome.error));
    return Attempt<Lease>(Lease(std::move(outcome.ready)));
  }

  /// The Specialization that such a call would have. Only keyed values are read, so other pointers may be null.
  [[nodiscard]] absl::StatusOr<Specialization> Specialize(detail::Borrowed<Params>... arguments) const {
    return Key::Record(state_->setup.declaration, state_->setup.max_constant_bytes, arguments...);
  }

  /// Builds, in parallel, specializations from this program's `Specialize`. It tries them all, and returns the first
  /// one's error.
  absl::Status WarmUp(std::span<const Specialization> specs, const WarmUpOptions& options = {}) const {
    return detail::WarmUp(*definition_->core, *state_, specs, options).Run();
  }

  [[nodiscard]] const std::string& name() const { return state_->setup.declaration->name; }
  [[nodiscard]] hotforge::Stats Stats() const { return definition_->core->StatsOf(*state_); }

 private:
  friend struct detail::ProgramAccess;
  using Key = detail::Key<Params...>;
  using Fallback = detail::Fallback<R(detail::Passed<Params>...)>;

  struct Definition : detail::Registration {
    Definition(std::shared_ptr<detail::Core> cache, detail::ProgramState::Setup setup, Fallback given)
        : Registration(std::move(cache), std::move(setup)), fallback(std::move(given)) {}
    const Fallback fallback;
  };

  Program(std::shared_ptr<detail::Core> core, detail::ProgramState::Setup setup, Fallback fallback)
      : definition_(std::make_shared<const Definition>(std::move(core), std::move(setup), std::move(fallback))),
        state_(definition_->state.get()) {}

  [[gnu::always_inline]] detail::KeyHash Hash(detail::Borrowed<Params>... arguments) const {
    return Key::Hash(state_->setup.max_constant_bytes, arguments...);
  }

  [[gnu::always_inline]] static bool Matches(const detail::EntryBase& entry, detail::Borrowed<Params>... arguments) {
    return Key::Matches(Key::kMostWords <= detail::kShortKeyWords ? entry.short_key.data() : entry.key, arguments...);
  }

  [[gnu::always_inline]] detail::EntryBase* Find(std::uint64_t hash, detail::Reader& reader,
                                                 detail::Borrowed<Params>... arguments) const {
    return state_->table.Find(hash, reader, [&](const detail::Word* key) { return Key::Matches(key, arguments...); });
  }

  void CountHit(detail::EntryBase& entry, detail::Reader& reader) const {
    state_->CountHit(entry, reader, entry.watched.load(std::memory_order_relaxed));
  }

  [[gnu::always_inline]] static Result Run(const detail::EntryBase& entry, detail::Passed<Params>&&... arguments) {
    return detail::AsResult<R>([&]() -> R {
      return detail::Invoke<R, detail::Passed<Params>...>(static_cast<const Entry<B>&>(entry).executable(),
                                                          std::forward<detail::Passed<Params>>(arguments)...);
    });
  }

  [[gnu::always_inline]] Result RunFallback(detail::Reader& reader, detail::Passed<Params>&&... arguments) const {
    detail::Reader::Increment(reader.fallbacks);
    return detail::AsResult<R>(
        [&]() -> R { return definition_->fallback(std::forward<detail::Passed<Params>>(arguments)...); });
  }

  [[gnu::noinline]] Result CallAbsent(detail::Reader& reader, std::uint64_t hash,
                                      detail::Passed<Params>&&... arguments) const {
    const Decision decision = Hash(arguments...).valid
                                  ? definition_->core->Decide(*state_, reader, hash, nullptr, !definition_->fallback)
                                  : Decision::Wait();
    return Follow(decision, reader, std::forward<detail::Passed<Params>>(arguments)...);
  }

  [[gnu::noinline]] Result Call(detail::Passed<Params>&&... arguments) const {
    const detail::KeyHash hash = Hash(arguments...);
    detail::Reader& reader = definition_->Enter(*state_);
    Decision decision = Decision::Wait();
    if (hash.valid) {
      const detail::Visit visit(*definition_, reader);
      detail::EntryBase* entry = Find(hash.value, reader, arguments...);
      if (entry != nullptr && entry->state() == detail::EntryState::kReady) {
        CountHit(*entry, reader);
        return Run(*entry, std::forward<detail::Passed<Params>>(arguments)...);
      }
      decision = definition_->core->Decide(*state_, reader, hash.value, entry, !definition_->fallback);
    }
    return Follow(decision, reader, std::forward<detail::Passed<Params>>(arguments)...);
  }

  [[gnu::always_inline]] Result Follow(Decision decision, detail::Reader& reader,
                                       detail::Passed<Params>&&... arguments) const {
    if (decision.action() == Decision::Action::kDecline && definition_->fallback) [[likely]] {
      return RunFallback(reader, std::forward<detail::Passed<Params>>(arguments)...);
    }
    return RunCold(reader, decision, std::forward<detail::Passed<Params>>(arguments)...);
  }

  /// The first step that can lock or allocate.
  [[gnu::noinline, gnu::cold]] Result RunCold(detail::Reader& reader, Decision decision,
                                              detail::Passed<Params>&&... arguments) const {
    detail::Outcome outcome = Obtain(reader, decision, arguments...);
    if (outcome.ready) return Run(*outcome.ready, std::forward<detail::Passed<Params>>(arguments)...);
    if (!outcome.allows_fallback || !definition_->fallback) return std::move(outcome.error);
    return RunFallback(reader, std::forward<detail::Passed<Params>>(arguments)...);
  }

  detail::Outcome Request(bool must_wait, detail::Borrowed<Params>... arguments) const {
    const detail::KeyHash hash = Hash(arguments...);
    detail::Reader& reader = definition_->Enter(*state_);
    Decision decision = Decision::Wait();
    if (hash.valid) {
      const detail::Visit visit(*definition_, reader);
      detail::EntryBase* entry = Find(hash.value, reader, arguments...);
      if (entry != nullptr && entry->state() == detail::EntryState::kReady) {
        CountHit(*entry, reader);
        return {.ready = entry->shared_from_this()};
      }
      decision = definition_->core->Decide(*state_, reader, hash.value, entry, must_wait);
      if (decision == Decision::Decline(Reason::kError)) return {.error = entry->failure};
      if (decision.action() == Decision::Action::kDecline) return {.reason = decision.reason()};
    }
    return Obtain(reader, decision, arguments...);
  }

  detail::Outcome Obtain(detail::Reader& reader, Decision decision, detail::Borrowed<Params>... arguments) const {
    absl::StatusOr<Specialization> spec = Specialize(arguments...);
    if (!spec.ok()) return {.error = spec.status(), .allows_fallback = false};
    detail::Outcome outcome = definition_->core->Obtain(*state_, *std::move(spec), decision, detail::BuildMode::kUsual);
    if (outcome.hit) CountHit(*outcome.ready, reader);
    return outcome;
  }

  std::shared_ptr<const Definition> definition_;
  detail::ProgramState* state_;  // The definition's, one load nearer.
};

namespace detail {

struct ProgramAccess {
  template <class P, class... Arguments>
  static P Make(Arguments&&... arguments) {
    return P(std::forward<Arguments>(arguments)...);
  }
};

}  // namespace detail
}  // namespace hotforge

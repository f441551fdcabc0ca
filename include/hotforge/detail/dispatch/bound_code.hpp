#pragma once

#include <absl/status/statusor.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <hotforge/backend.hpp>
#include <hotforge/detail/dispatch/bound_parameters.hpp>
#include <hotforge/detail/dispatch/call_site.hpp>
#include <hotforge/detail/dispatch/check_pacer.hpp>
#include <hotforge/detail/dispatch/held_reader.hpp>
#include <hotforge/detail/dispatch/result.hpp>
#include <hotforge/detail/dispatch/router.hpp>
#include <hotforge/entry.hpp>
#include <hotforge/signature.hpp>
#include <memory>
#include <optional>
#include <utility>

namespace hotforge {

template <Backend B, FunctionType F>
class Program;

namespace detail {

template <Backend B, FunctionType F>
class BoundCode;

/// Calls a program whose `Const` arguments are the same at every call. It is thread-safe, and takes no lock of its own.
///
/// Calls follow the policy until their signature has its final code. That code is then *pinned*: it stays loaded for as
/// long as this object lives, and later calls compare only their other keyed arguments. If the constants turn out to
/// have changed, pins are no longer used, and every call is an ordinary one.
template <Backend B, class R, class... Params>
class BoundCode<B, R(Params...)> {
 public:
  using Result = ResultFor<R>;

  explicit BoundCode(const Program<B, R(Params...)>& program, Borrowed<ConstOrNot<Params>>... constants)
      : program_(program),
        key_(Constants::Record(state().declaration, state().max_constant_bytes, constants...)),
        is_trusted_(key_.ok()) {}

  /// `kMayChange` says that some constant is borrowed.
  template <bool kMayChange>
  [[gnu::always_inline]] Result Call(Passed<Params>&&... arguments) const {
    if constexpr (kMayChange) {
      if (CheckPacer::OfThisThread().CountCall()) [[unlikely]] {
        CheckIfDue(arguments...);
      }
    }
    const std::size_t count = usable_pins_.load(std::memory_order_acquire);
    for (std::size_t i = 0; i < kMostPins && i < count; ++i) {
      if (!pins_[i].Fits(arguments...) || !HasForm(*pins_[i].entry, arguments...)) continue;
      return AsResult<R>([&]() __attribute__((always_inline)) -> R {
        return pins_[i].entry->template Run<R, Params...>(std::forward<Passed<Params>>(arguments)...);
      });
    }
    if (has_lost_.load(std::memory_order_relaxed))
      return program_.RunFallback(std::forward<Passed<Params>>(arguments)...);
    return CallUnpinned(CallSite().frame(), std::forward<Passed<Params>>(arguments)...);
  }

 private:
  using Constants = Signature<void(ConstOrNot<Params>...)>;

  static constexpr bool kHasOneSignature = !(kIsKeyedAtCall<Params> || ...);
  static constexpr std::size_t kMostPins = kHasOneSignature ? 1 : 8;

  /// One signature's final code.
  struct Pin {
    [[nodiscard, gnu::always_inline]] bool Fits(Borrowed<Params>... arguments) const {
      [[maybe_unused]] std::size_t parameter = 0;
      return (Matches<Params>(words[parameter++], arguments) && ...);
    }

    std::shared_ptr<const Entry<B>> entry;
    std::array<const Word*, sizeof...(Params)> words{};  // Each parameter's part of the entry's key starts here.
  };

  template <class P>
  [[gnu::always_inline]] static bool Matches([[maybe_unused]] const Word* words,
                                             [[maybe_unused]] Borrowed<P> argument) {
    if constexpr (kIsKeyedAtCall<P>) return Signature<void(P)>::Matches(words, argument);
    return true;
  }

  [[nodiscard, gnu::always_inline]] bool HasForm([[maybe_unused]] const EntryBase& entry,
                                                 [[maybe_unused]] Borrowed<Params>... arguments) const {
    using Stables = StableArguments<Params...>;
    if constexpr (Stables::kCount != 0)
      return entry.hash == Stables::Hash(state(), KeyAccess::FormOf(entry.spec)->base, arguments...);
    return true;
  }

  [[nodiscard]] ProgramState& state() const { return *program_.state_; }

  [[gnu::noinline]] Result CallUnpinned(std::uintptr_t site, Passed<Params>&&... arguments) const {
    const HeldReader held(state(), site);
    Outcome outcome = Route(held.get(), arguments...);
    program_.LookAgainNowAndThen(outcome, held.get(), arguments...);
    if (IsFinal(outcome.code) && outcome.turn.trial == 0 && !outcome.code->spec.is_widened()) {
      TryToPin(*outcome.code, arguments...);
    }
    return program_.Run(std::move(outcome), held.get(), std::forward<Passed<Params>>(arguments)...);
  }

  Outcome Route(Reader& reader, Borrowed<Params>... arguments) const {
    // Other arguments add nothing to the hash, so that of the constants is the call's.
    if constexpr (kHasOneSignature && !Signature<R(Params...)>::kWidenable) {
      if (is_trusted_.load(std::memory_order_relaxed)) {
        const Router<R(Params...)> router(state(), reader, Caller::kCall);
        if (std::optional<Outcome> outcome = router.RouteByHash(KeyAccess::Hash(*key_), arguments...)) {
          if (outcome->has_lost) has_lost_.store(true);
          return *std::move(outcome);
        }
      }
    }
    return program_.Route(reader, arguments...);
  }

  /// A call that finds another thread pinning does not wait, and a later call tries again.
  void TryToPin(EntryBase& entry, Borrowed<Params>... arguments) const {
    if (usable_pins_.load() == kMostPins || !Check(arguments...) || is_pinning_.exchange(true)) return;
    bool is_new = made_pins_ < kMostPins;
    for (std::size_t i = 0; i < made_pins_; ++i) is_new &= pins_[i].entry.get() != &entry;
    if (is_new) {
      Pin& pin = pins_[made_pins_++];
      pin.entry = std::static_pointer_cast<const Entry<B>>(entry.shared_from_this());
      for (std::size_t i = 0; i < pin.words.size(); ++i) pin.words[i] = KeyAccess::Words(entry.spec, i).data();
      usable_pins_.store(made_pins_);
      if (!is_trusted_.load()) usable_pins_.store(0);  // Another thread has just seen a change.
    }
    is_pinning_.store(false);
  }

  [[gnu::noinline]] void CheckIfDue(Borrowed<Params>... arguments) const {
    CheckPacer::OfThisThread().CheckIfDue([&] { Check(arguments...); });
  }

  /// Returns whether the constants are still as they were bound.
  bool Check(Borrowed<Params>... arguments) const {
    if (!is_trusted_.load()) return false;
    if (Constants::Matches(KeyAccess::Words(*key_).data(), arguments...)) return true;
    const bool is_first = is_trusted_.exchange(false);
    usable_pins_.store(0);
    has_lost_.store(false);
    if (is_first) state().core->NoteBoundConstantChanged(state());
    return false;
  }

  const Program<B, R(Params...)> program_;
  const absl::StatusOr<Specialization> key_;  // It holds only the constants.
  mutable std::atomic<bool> is_trusted_;
  mutable std::atomic<bool> has_lost_{false};    // The only signature's code is slower than the fallback.
  mutable std::atomic<bool> is_pinning_{false};  // The thread that sets it may write `made_pins_`, and the next pin.
  mutable std::size_t made_pins_ = 0;
  mutable std::atomic<std::size_t> usable_pins_{0};
  mutable std::array<Pin, kMostPins> pins_;
};

}  // namespace detail
}  // namespace hotforge

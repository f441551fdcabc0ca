#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hotforge/clock.hpp>
#include <type_traits>

namespace hotforge {

struct Options;

/// Holds what a policy knows about a call whose code is not ready. It is a plain value. Members may be added.
///
/// The members from `spent` on are filled in once a call of this signature has been timed, or its cost reported.
struct Facts {
  /// Counts the calls of this signature since its code was last ready, this one included. It may be too low, since
  /// counts are kept in a table of fixed size.
  std::uint64_t requests = 1;
  /// Says whether this is the program's very first call.
  bool first_call = false;
  /// Counts the program's runs of the compiler, failed ones included.
  std::uint64_t compiles = 0;
  /// Counts the program's hits. Other threads' latest ones arrive late.
  std::uint64_t hits = 0;
  /// Counts the cache's background builds that are queued or running.
  std::size_t background_builds = 0;

  /// Estimates, from samples, the signature's time in the fallback or in a widened variant since its code was last
  /// ready.
  Duration spent{};
  /// Holds the time of one such call.
  Duration call_time{};
  /// Holds the mean time of the program's recent compiles. It is zero before the first.
  Duration compile_time{};
  /// Holds the mean time of the program's recent loads from a store. It is zero before the first.
  Duration load_time{};
  /// Says whether there is a store that `Decision::LoadOnly` has not yet asked for this signature.
  bool may_be_stored = false;
  /// Holds the share of the fallback's time that the program's code has lately saved. It is above 0, and 1 until
  /// measured.
  double payoff = 1;
};

/// Says why a call has no compiled code. Values may be added.
enum class Reason : std::uint8_t {
  kCold,         ///< The policy does not think the signature worth a compile yet.
  kMegamorphic,  ///< The program compiles too often for the hits it gets.
  kBuilding,     ///< Its build is queued or running.
  kQueueFull,    ///< There is no room, or no worker, for another background build.
  kNotStored,    ///< The policy allows only stored code, and there is none.
  kError,        ///< The arguments or the build failed.
  kSlower,       ///< Its code has turned out slower than the fallback.
};

/// A policy's answer, which says what a call does when its code is not ready. It is a plain value.
class Decision {
 public:
  /// Says which of the four functions made a Decision.
  enum class Action : std::uint8_t {
    kWait,        ///< The call waits for its code.
    kBackground,  ///< The call runs the fallback, and its code is built meanwhile.
    kLoadOnly,    ///< The call looks in the store, and does not compile.
    kDecline,     ///< The call runs the fallback.
  };

  /// Build on the calling thread, or join the build under way.
  static constexpr Decision Wait() { return {Action::kWait, Reason::kBuilding, 0}; }
  /// Run the fallback, and queue a build if fewer than `max_outstanding` are queued or running.
  static constexpr Decision Background(std::uint32_t max_outstanding) {
    return {Action::kBackground, Reason::kBuilding, max_outstanding};
  }
  /// Use stored code if there is any, and else the fallback.
  static constexpr Decision LoadOnly() { return {Action::kLoadOnly, Reason::kNotStored, 0}; }
  /// Run the fallback.
  static constexpr Decision Decline(Reason reason = Reason::kCold) { return {Action::kDecline, reason, 0}; }

  /// Returns a copy under which the fallback, if it runs, has its time sampled into `Facts::spent`. The program's new
  /// code is from then on timed against the fallback, and not used where it is slower.
  [[nodiscard]] constexpr Decision Timed() const {
    Decision timed = *this;
    timed.timed_ = true;
    return timed;
  }

  /// Says whether `Timed` made this Decision.
  [[nodiscard]] constexpr bool is_timed() const { return timed_; }
  /// Says what the call does. A policy that wraps another goes by this.
  [[nodiscard]] constexpr Action action() const { return action_; }
  /// Returns what `Program::TryGet` reports if the call ends with no code.
  [[nodiscard]] constexpr Reason reason() const { return reason_; }
  /// Returns the number that `Background` was given, or else 0.
  [[nodiscard]] constexpr std::uint32_t max_outstanding() const { return max_outstanding_; }

  constexpr bool operator==(const Decision&) const = default;

 private:
  constexpr Decision(Action action, Reason reason, std::uint32_t max_outstanding)
      : action_(action), reason_(reason), max_outstanding_(max_outstanding) {}

  Action action_;
  Reason reason_;
  bool timed_ = false;
  std::uint32_t max_outstanding_;
};

namespace detail {

template <class P>
concept HasDecide = requires(const P& policy, const Facts& facts) {
  { policy.Decide(facts) } noexcept -> std::same_as<Decision>;
};

template <class P>
concept HasDecideInVariant = requires(const P& policy, const Facts& facts) {
  { policy.DecideInVariant(facts) } noexcept -> std::same_as<Decision>;
};

template <class P>
concept SaysIfItCountsRequests = requires { typename std::bool_constant<P::kCountsRequests>; };

/// An optional member in another form is a mistake, and must not be passed over.
template <class P>
concept HasNoMisshapenMember = (HasDecideInVariant<P> || !requires { &P::DecideInVariant; }) &&
                               (SaysIfItCountsRequests<P> || !requires { P::kCountsRequests; });

}  // namespace detail

/// Decides what a call does when its code is not ready. It is called from many threads at once, under no lock, on
/// every such call of a program with a fallback, and by `TryGet`. These members are all that a cache knows of a policy:
///
///     Decision Decide(const Facts&) const noexcept;
///     Decision DecideInVariant(const Facts&) const noexcept;  // Optional.
///     static constexpr bool kCountsRequests;                  // Optional.
///
/// PolicyTraits says what the optional two mean, and gives their defaults. A policy that wraps another forwards them.
template <class P>
concept Policy = std::move_constructible<P> && detail::HasDecide<P> && detail::HasNoMisshapenMember<P>;

namespace detail {

template <class P>
constexpr bool ExplainPolicy() {
  static_assert(std::move_constructible<P> && HasDecide<P>,
                "hotforge: a policy needs Decision Decide(const Facts&) const noexcept");
  static_assert(HasNoMisshapenMember<P>,
                "hotforge: a policy's DecideInVariant must be declared as its Decide is, and its kCountsRequests as a "
                "static constexpr bool");
  return true;
}

/// Deduction tries `Options` as a policy for `Cache(backend, options)`, and that must not stop the build.
template <class P>
concept ExplainedPolicy = !std::same_as<P, Options> && ExplainPolicy<P>() && Policy<P>;

}  // namespace detail
}  // namespace hotforge

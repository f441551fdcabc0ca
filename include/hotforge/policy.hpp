#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hotforge/clock.hpp>

namespace hotforge {

/// What a policy knows about a call whose code is not ready. Members may be added.
struct Facts {
  /// Calls of this signature since its code was last ready, this one included. A lower bound: counts are kept in a
  /// table of fixed size.
  std::uint64_t requests = 1;
  /// Whether this is the program's very first call.
  bool first_call = false;
  /// The program's runs of the compiler, failed ones included.
  std::uint64_t compiles = 0;
  /// The program's hits. Other threads' latest ones arrive late.
  std::uint64_t hits = 0;
  /// The cache's background builds, queued or running.
  std::size_t background_builds = 0;

  // The rest is filled in once a call of this signature has been timed, or its cost reported.

  /// Its time in the fallback, or in a widened variant, since its code was last ready. An estimate, from samples.
  Duration spent{};
  /// What one such call takes.
  Duration call_time{};
  /// What the program's compiles, and its builds from a store, take; zero until it has had one.
  Duration compile_time{};
  Duration load_time{};
  /// Whether there is a store that `LoadOnly` has not yet asked for this signature.
  bool may_be_stored = false;
  /// The share of the fallback's time that the program's code has lately saved. It is above 0, and 1 until measured.
  double payoff = 1;
};

/// Why a call has no compiled code. Values may be added.
enum class Reason : std::uint8_t {
  kCold,         ///< The policy does not think the signature worth a compile yet.
  kMegamorphic,  ///< The program compiles too often for the hits it gets.
  kBuilding,     ///< Its build is queued or running.
  kQueueFull,    ///< There is no room, or no worker, for another background build.
  kNotStored,    ///< The policy allows only stored code, and there is none.
  kError,        ///< The arguments or the build failed.
  kSlower,       ///< Its code has turned out slower than the fallback.
};

/// A policy's answer. A plain value.
class Decision {
 public:
  enum class Action : std::uint8_t { kWait, kBackground, kLoadOnly, kDecline };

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

  /// The same, and if the fallback runs, its time is sampled into `Facts::spent`. The program's new code is from then
  /// on timed against the fallback, and not used where it is slower.
  [[nodiscard]] constexpr Decision Timed() const {
    Decision timed = *this;
    timed.timed_ = true;
    return timed;
  }

  [[nodiscard]] constexpr bool is_timed() const { return timed_; }
  [[nodiscard]] constexpr Action action() const { return action_; }
  [[nodiscard]] constexpr Reason reason() const { return reason_; }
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

/// Decides what a call does when its code is not ready. It is called from many threads at once, under no lock, on
/// every such call of a program with a fallback, and by `TryGet`.
template <class P>
concept Policy = std::move_constructible<P> && requires(const P& policy, const Facts& facts) {
  { policy.Decide(facts) } noexcept -> std::same_as<Decision>;
};

namespace detail {

template <class P>
constexpr bool ExplainPolicy() {
  static_assert(Policy<P>,
                "hotforge: a policy needs Decision Decide(const Facts&) const noexcept; Options come after it");
  return true;
}

template <class P>
concept ExplainedPolicy = ExplainPolicy<P>() && Policy<P>;

}  // namespace detail
}  // namespace hotforge

#pragma once

#include <absl/status/status.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <hotforge/clock.hpp>
#include <hotforge/detail/base/cache_line.hpp>
#include <hotforge/detail/key/key_format.hpp>
#include <hotforge/detail/key/tuned_values.hpp>
#include <hotforge/specialization.hpp>
#include <memory>
#include <string>
#include <utility>

namespace hotforge::detail {

/// A key of up to this many words is copied into its entry, so that a hit need not follow a pointer to compare it.
inline constexpr std::size_t kShortKeyWords = 12;

struct ProgramRecord;
class Tuning;

/// An entry leaves `kPending` once, under its cache's lock. A retry is a new entry.
enum class EntryState : std::uint8_t { kPending, kReady, kFailed };

/// The part of an Entry that does not depend on the backend. Only the thread that builds it writes it while it is
/// pending. After that, any thread may read it. Hits update `frequency` and `marks` without a lock, and the other
/// bookkeeping changes under the cache's lock.
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): what a hit reads starts on a line of its own.
struct EntryBase : std::enable_shared_from_this<EntryBase> {
  EntryBase(std::shared_ptr<const void> owners, Specialization specialization)
      : backend_and_source(std::move(owners)), spec(std::move(specialization)), hash(KeyAccess::Hash(spec)) {
    const auto words = KeyAccess::Words(spec);
    key = words.data();
    if (words.size() > short_key.size()) return;
    std::copy(words.begin(), words.end(), short_key.begin());
    key = short_key.data();
  }
  EntryBase(const EntryBase&) = delete;
  EntryBase& operator=(const EntryBase&) = delete;
  virtual ~EntryBase() = default;

  [[nodiscard]] EntryState state() const { return current_state.load(std::memory_order_acquire); }
  [[nodiscard]] std::size_t KeyBytes() const { return KeyAccess::Words(spec).size_bytes(); }

  /// Eviction watches an entry to learn whether it is still in use, and the next hit ends that.
  [[nodiscard]] bool is_watched() const { return (marks.load(std::memory_order_relaxed) & kWatched) != 0; }
  void Watch() { marks.fetch_or(kWatched, std::memory_order_relaxed); }
  void StopWatching() { marks.fetch_and(kOnTrial, std::memory_order_release); }

  /// The Tuner decides what a call of an entry on trial runs. Code that has lost to the fallback stays on trial.
  [[nodiscard]] bool is_on_trial() const { return (marks.load(std::memory_order_relaxed) & kOnTrial) != 0; }
  /// No other thread may have seen the entry yet.
  void BeginTrials(std::shared_ptr<Tuning> shared, Choice own) {
    tuning = std::move(shared);
    choice = own;
    marks.store(kWatched | kOnTrial, std::memory_order_relaxed);
  }
  void EndTrials() { marks.store(kWatched, std::memory_order_release); }

  /// Says whether the code is still finding out if it should be rebuilt, or is waiting for that.
  [[nodiscard]] bool is_provisional() const {
    return provisional != nullptr && provisional->load(std::memory_order_relaxed);
  }

  /// What ExpectedUse knew at the entry's last `Watch`.
  struct Use {
    std::uint32_t first_frequency = 0;  // The entry had this when it became ready.
    std::uint32_t rebuilds = 0;
    std::uint64_t hits = 0;
    float age = 0;  // It is in the whole cache's hits.
  };

  // Eviction reads these, so they are together.
  std::atomic<std::uint32_t> frequency{0};  // It estimates the calls, and is halved now and then.
  std::size_t bytes = 0;
  Duration rebuild_cost{};
  Use use;

  const std::shared_ptr<const void> backend_and_source;
  const Specialization spec;
  const std::uint64_t hash;

  // A backend may have something to say of code that works. It is set before the entry leaves kPending.
  std::string warning;
  const std::atomic<bool>* provisional = nullptr;  // So is this, if the executable has such a flag.

  std::shared_ptr<Tuning> tuning;               // It is null if the entry was never on trial.
  std::atomic<Duration::rep> saving{0};         // A call ends this much sooner than the fallback would.
  std::atomic<std::uint8_t> compared_calls{0};  // Its graphs were compared again after this many calls.
  std::atomic<bool> has_lost{false};            // The search is over, and calls run the fallback.

  // A failed build sets these before the entry leaves kPending.
  absl::Status failure;
  Duration retry_at = Duration::max();
  Duration retry_delay{};

  // These are used under the cache's lock. `program` may dangle once the entry has been reclaimed.
  ProgramRecord* program = nullptr;
  std::size_t eviction_index = 0;  // This is its place in the EvictionSet.

  // A hit reads only these, and the executable that follows them.
  alignas(kCacheLine) const Word* key;
  std::atomic<EntryState> current_state{EntryState::kPending};
  // An entry starts out watched, and only a hit ends that. So one with no mark is ready, and a hit need not check the
  // state.
  std::atomic<std::uint8_t> marks{kWatched};
  Choice choice{};
  std::array<Word, kShortKeyWords> short_key{};

 private:
  static constexpr std::uint8_t kWatched = 1;
  static constexpr std::uint8_t kOnTrial = 2;
};

}  // namespace hotforge::detail

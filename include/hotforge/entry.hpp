#pragma once

#include <absl/status/status.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hotforge/backend.hpp>
#include <hotforge/clock.hpp>
#include <hotforge/detail/base/cache_line.hpp>
#include <hotforge/detail/key/key_format.hpp>
#include <hotforge/specialization.hpp>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace hotforge {
namespace detail {

/// A key of up to this many words is copied into its entry, so that a hit need not follow a pointer to compare it.
inline constexpr std::size_t kShortKeyWords = 12;

struct ProgramRecord;

/// An entry leaves `kPending` once, under its cache's lock. A retry is a new entry.
enum class EntryState : std::uint8_t { kPending, kReady, kFailed };

/// The part of an Entry that does not depend on the backend. Only the thread that builds it writes it while it is
/// pending. After that, any thread may read it. Hits update `frequency` and `watched` without a lock, and the other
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

  // Eviction reads these, so they share a cache line.
  std::atomic<std::uint32_t> frequency{0};  // It estimates the calls, and is halved now and then.
  std::size_t bytes = 0;
  Duration rebuild_cost{};
  std::uint64_t watched_since = 0;  // This is the EvictionSet's count of rebuilds when `watched` was set.

  const std::shared_ptr<const void> backend_and_source;
  const Specialization spec;
  const std::uint64_t hash;

  // A backend may have something to say of code that works. It is set before the entry leaves kPending.
  std::string warning;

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
  // Eviction sets this to learn whether the entry is still in use, and the next hit clears it. It starts out set, and
  // only a hit clears it, so an entry that is not watched is ready, and a hit need not check the state.
  std::atomic<bool> watched{true};
  std::array<Word, kShortKeyWords> short_key{};
};

}  // namespace detail

/// One specialization's state, executable, cost and size. Users reach it only through a Lease, from any thread.
template <Backend B>
class Entry final : public detail::EntryBase {
 public:
  using Executable = typename B::Executable;
  using EntryBase::EntryBase;

  void Install(Executable code) {
    const Executable& installed = executable_.emplace(std::move(code));
    if constexpr (requires { installed.Warning(detail::ForTheCache{}); })
      warning = installed.Warning(detail::ForTheCache{});
    if constexpr (requires { installed.SizeBytes(); }) {
      bytes = KeyBytes() + static_cast<std::size_t>(installed.SizeBytes());
    } else {
      bytes = KeyBytes() + sizeof(Executable);
    }
  }

  /// The entry must be ready.
  [[nodiscard]] const Executable& executable() const {
    return *executable_;  // NOLINT(bugprone-unchecked-optional-access)
  }

 private:
  std::optional<Executable> executable_;
};

}  // namespace hotforge

#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <map>
#include <optional>

#include "exchange/loop_records.hpp"
#include "place.hpp"

namespace hotforge::cpu::detail {

/// Lists the places at which the interpreter enters regions, keeps the gates in step, and accounts for what each entry
/// gains. An entry is one word, so a reader needs no lock and protects nothing. It may be found for another place than
/// its own, which is harmless, since a site's code is right anywhere.
///
/// Any thread may call `Find` and `Pays`, and one at a time the rest.
class EntryTable {
 public:
  struct Entry {
    std::uint32_t key;  // This is the region's.
    std::uint32_t site;
    std::uint32_t slot;
  };

  explicit EntryTable(Gates& gates) : gates_(gates) {}

  [[nodiscard]] std::optional<Entry> Find(Place place) const {
    const std::uint64_t hash = HashOf(place);
    for (std::uint32_t way = 0; way < kWays; ++way) {
      const std::uint32_t slot = FirstSlot(hash) + way;
      const std::uint64_t word = words_[slot].load(std::memory_order_relaxed);
      if ((word & kTagMask) == TagOf(hash))
        return Entry{static_cast<std::uint32_t>(word >> 32), static_cast<std::uint32_t>(word & kSiteMask), slot};
    }
    return std::nullopt;
  }

  /// Adds what a stay has gained or lost, in guest instructions. It returns false once the entry is in debt.
  bool Pays(const Entry& entry, std::int64_t gain) {
    std::atomic<std::int32_t>& balance = balances_[entry.slot];
    const std::int32_t before = balance.load(std::memory_order_relaxed);
    const auto after = static_cast<std::int32_t>(std::clamp<std::int64_t>(before + gain, -1, kMostCredit));
    if (after != before) balance.store(after, std::memory_order_relaxed);
    return after >= 0;
  }

  /// Replaces any entry for that place.
  void Add(Place place, std::uint32_t key, std::uint32_t site);
  void Remove(std::uint32_t slot);
  void RemoveRegion(std::uint32_t key);

 private:
  static constexpr std::uint32_t kSlots = 1 << 13;
  static constexpr std::uint32_t kWays = 4;
  static constexpr std::uint64_t kSiteMask = 0xFFF;
  static constexpr std::uint64_t kTagMask = 0xFFFF'F000;
  static constexpr std::int32_t kMostCredit = 100'000;

  static std::uint64_t HashOf(Place place) {
    return (place.pc ^ std::uint64_t{place.marker} << 44) * 0x9E3779B97F4A7C15;
  }
  static std::uint32_t FirstSlot(std::uint64_t hash) { return static_cast<std::uint32_t>(hash >> 53) * kWays; }
  static std::uint64_t TagOf(std::uint64_t hash) { return (hash >> 21 & kTagMask) | (kSiteMask + 1); }

  void CountInGate(std::uintptr_t pc, int change);

  Gates& gates_;
  std::array<std::atomic<std::uint64_t>, kSlots> words_{};
  std::array<std::atomic<std::int32_t>, kSlots> balances_{};
  std::map<std::uint32_t, std::uintptr_t> addresses_;  // It has the slots that are in use.
  std::map<std::uint16_t, int> entries_of_gate_;
};

}  // namespace hotforge::cpu::detail

#include "entry_table.hpp"

#include "exchange/region_profile.hpp"

namespace hotforge::cpu::detail {

void EntryTable::Add(Place place, std::uint32_t key, std::uint32_t site) {
  static_assert(RegionProfile::kMostSites <= kSiteMask + 1);
  const std::uint64_t hash = HashOf(place);
  std::uint32_t slot = FirstSlot(hash);
  while (slot < FirstSlot(hash) + kWays - 1 && addresses_.contains(slot)) ++slot;
  if (const std::optional<Entry> same = Find(place)) slot = same->slot;
  Remove(slot);
  addresses_[slot] = place.pc;
  CountInGate(place.pc, 1);
  balances_[slot].store(kMostCredit, std::memory_order_relaxed);
  words_[slot].store(std::uint64_t{key} << 32 | TagOf(hash) | site, std::memory_order_relaxed);
}

void EntryTable::Remove(std::uint32_t slot) {
  words_[slot].store(0, std::memory_order_relaxed);
  if (const auto removed = addresses_.extract(slot)) CountInGate(removed.mapped(), -1);
}

void EntryTable::RemoveRegion(std::uint32_t key) {
  for (std::uint32_t slot = 0; slot < kSlots; ++slot) {
    if (words_[slot].load(std::memory_order_relaxed) >> 32 == key) Remove(slot);
  }
}

void EntryTable::CountInGate(std::uintptr_t pc, int change) {
  const auto gate = static_cast<std::uint16_t>(pc);
  const bool is_open = (entries_of_gate_[gate] += change) != 0;
  if (!is_open) entries_of_gate_.erase(gate);
  std::atomic_ref(gates_.is_entry[gate]).store(is_open ? 1 : 0, std::memory_order_relaxed);
}

}  // namespace hotforge::cpu::detail

#include "search_table.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <utility>
#include <vector>

namespace hotforge::cpu::detail {

bool SearchTable::Cover(std::span<const char> run) const {
  const std::span<std::uint64_t> slots = SlotsOf({code_, run.data() + run.size()});
  const std::atomic_ref count(head_.count);
  std::uint32_t covered = count.load();
  if (covered >= slots.size()) return true;

  const auto page = static_cast<std::size_t>(getpagesize());
  const std::size_t before = reinterpret_cast<std::uintptr_t>(slots.data()) % page;
  char* const first_page = reinterpret_cast<char*>(slots.data()) - before;
  if (mprotect(first_page, before + slots.size_bytes(), PROT_READ | PROT_WRITE) != 0) return false;
  // Other threads may be filling the same slots, or may have listed functions there already.
  for (std::size_t i = covered; i < slots.size(); ++i) {
    std::uint64_t unused = 0;
    std::atomic_ref(slots[i]).compare_exchange_strong(
        unused, SlotFor(code_ + i / kSlotsPerPage * page, head_.empty_record.data()));
  }
  while (covered < slots.size() && !count.compare_exchange_weak(covered, static_cast<std::uint32_t>(slots.size())))
    continue;
  return true;
}

void SearchTable::List(std::span<const char> run, std::span<const FrameRecord> frames) const {
  // A function with no instructions has the address of the next, whose record must come last.
  std::vector<FrameRecord> sorted(frames.begin(), frames.end());
  std::ranges::sort(sorted, {}, [](FrameRecord frame) { return std::pair(frame.function, frame.record); });
  const auto page = static_cast<std::size_t>(getpagesize());
  const std::span<std::uint64_t> slots = SlotsOf(run);
  for (std::size_t i = 0; i < slots.size(); ++i) {
    const FrameRecord* frame = i > 0 && !sorted.empty() ? &sorted[std::min(i, sorted.size()) - 1] : nullptr;
    std::atomic_ref(slots[i]).store(frame != nullptr
                                        ? SlotFor(frame->function, frame->record)
                                        : SlotFor(run.data() + i / kSlotsPerPage * page, head_.empty_record.data()));
  }
}

std::span<std::uint64_t> SearchTable::SlotsOf(std::span<const char> run) const {
  const std::size_t bytes_per_slot = static_cast<std::size_t>(getpagesize()) / kSlotsPerPage;
  auto* const slots = reinterpret_cast<std::uint64_t*>(&head_ + 1);
  return {slots + static_cast<std::size_t>(run.data() - code_) / bytes_per_slot, run.size() / bytes_per_slot};
}

std::uint64_t SearchTable::SlotFor(const void* function, const void* record) const {
  const auto offset = [this](const void* address) {
    return static_cast<std::int32_t>(static_cast<const std::uint8_t*>(address) - &head_.version);
  };
  return std::bit_cast<std::uint64_t>(std::array{offset(function), offset(record)});
}

}  // namespace hotforge::cpu::detail

#include "read_counts.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>

namespace hotforge::cpu::detail {

ReadCounts::ReadCounts(std::size_t addresses, std::uint32_t reads) {
  const std::size_t size = std::bit_ceil(addresses);
  void* const pages = mmap(nullptr, size * sizeof(Slot), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return;
  slots_ = {static_cast<Slot*>(pages), size};
  most_reads_ = reads;
}

ReadCounts::~ReadCounts() {
  if (!slots_.empty()) munmap(slots_.data(), slots_.size_bytes());
}

void ReadCounts::Note(std::uintptr_t address) {
  constexpr auto kRelaxed = std::memory_order_relaxed;
  constexpr std::size_t kMostProbes = 8;
  const std::uint32_t earlier = noted_.load(kRelaxed);
  if (earlier >= most_reads_) return;
  noted_.store(earlier + 1, kRelaxed);
  const std::size_t start = address * 0x9E3779B97F4A7C15 >> 32;
  for (std::size_t probe = 0; probe < kMostProbes; ++probe) {
    Slot& slot = slots_[(start + probe) & (slots_.size() - 1)];
    std::uintptr_t listed = slot.address.load(kRelaxed);
    if (listed == 0 && slot.address.compare_exchange_strong(listed, address, kRelaxed)) {
      slot.first.store(earlier, kRelaxed);
      listed = address;
    }
    if (listed == address) return slot.count.store(slot.count.load(kRelaxed) + 1, kRelaxed);
  }
}

std::vector<ReadCount> ReadCounts::Take() {
  noted_.store(most_reads_);
  std::vector<ReadCount> counts;
  for (const Slot& slot : slots_) {
    if (const std::uintptr_t address = slot.address.load()) counts.push_back({address, slot.count, slot.first});
  }
  if (!slots_.empty()) madvise(slots_.data(), slots_.size_bytes(), MADV_DONTNEED);
  std::ranges::sort(counts, {}, &ReadCount::address);
  return counts;
}

}  // namespace hotforge::cpu::detail

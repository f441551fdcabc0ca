#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace hotforge::cpu::detail {

/// Says how often one address was read. A plain value.
struct ReadCount {
  std::uintptr_t address;
  std::uint32_t count;
  std::uint32_t first;  // This many reads came before the first of this address.
};

/// Counts a bounded number of reads by their addresses, in a table of a fixed size. It is thread-safe, and `Note` takes
/// no lock and allocates nothing. Threads that race may lose counts, and a crowded table ignores new addresses.
class ReadCounts {
 public:
  /// The table has room for at least `addresses`. If it cannot be mapped, the object is full from the start.
  ReadCounts(std::size_t addresses, std::uint32_t reads);
  ReadCounts(const ReadCounts&) = delete;
  ReadCounts& operator=(const ReadCounts&) = delete;
  ~ReadCounts();

  void Note(std::uintptr_t address);
  [[nodiscard]] bool is_full() const { return noted_.load(std::memory_order_relaxed) >= most_reads_; }

  /// Returns the counts in the order of their addresses, and gives the table's memory back.
  std::vector<ReadCount> Take();

 private:
  struct Slot {
    std::atomic<std::uintptr_t> address;
    std::atomic<std::uint32_t> count;
    std::atomic<std::uint32_t> first;
  };

  std::span<Slot> slots_;  // They stay mapped, since a call that was being counted may still be running.
  std::uint32_t most_reads_ = 0;
  std::atomic<std::uint32_t> noted_{0};
};

}  // namespace hotforge::cpu::detail

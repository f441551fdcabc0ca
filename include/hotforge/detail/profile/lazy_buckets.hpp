#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <hotforge/detail/base/fail.hpp>
#include <memory>

namespace hotforge::detail {

/// A few words that share part of a cache line. A hash selects a bucket, and its data may be in any of the slots.
struct alignas(32) Bucket {
  using Slot = std::atomic<std::uint64_t>;
  static constexpr std::uint32_t kSlots = 4;

  std::array<Slot, kSlots> slots{};
};

/// A fixed number of zeroed buckets, which take no memory until `Get` is first called. It is lock-free and thread-safe.
template <std::size_t kCount>
class LazyBuckets {
 public:
  LazyBuckets() = default;
  LazyBuckets(const LazyBuckets&) = delete;
  LazyBuckets& operator=(const LazyBuckets&) = delete;
  ~LazyBuckets() { std::free(memory_); }

  /// Returns null if the buckets have not been allocated yet.
  [[nodiscard, gnu::always_inline]] Bucket* Find(std::uint64_t hash) const {
    Bucket* buckets = buckets_.load(std::memory_order_acquire);
    return buckets != nullptr ? buckets + hash % kCount : nullptr;
  }

  [[gnu::always_inline]] Bucket& Get(std::uint64_t hash) {
    Bucket* buckets = buckets_.load(std::memory_order_acquire);
    if (buckets == nullptr) [[unlikely]] {
      buckets = Allocate();
    }
    return buckets[hash % kCount];
  }

 private:
  // The memory comes from calloc, so that a program with few signatures can leave most pages untouched.
  [[gnu::noinline]] Bucket* Allocate() {
    std::size_t room = (kCount + 1) * sizeof(Bucket);
    void* memory = std::calloc(1, room);
    if (memory == nullptr) ReportNoMemory();
    void* start = memory;
    auto* made = static_cast<Bucket*>(std::align(alignof(Bucket), kCount * sizeof(Bucket), start, room));
    Bucket* winner = nullptr;
    if (buckets_.compare_exchange_strong(winner, made)) return memory_ = memory, made;
    std::free(memory);
    return winner;
  }

  void* memory_ = nullptr;
  std::atomic<Bucket*> buckets_{nullptr};
};

}  // namespace hotforge::detail

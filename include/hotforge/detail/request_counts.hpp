#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <hotforge/detail/readers.hpp>
#include <memory>

namespace hotforge::detail {

/// How often each of a program's cold signatures was requested: a lock-free table of fixed size, made at first use.
/// It forgets, rare signatures first, and racing threads can lose a count. It adds two signatures up only if 50 bits
/// of their hashes agree.
class RequestCounts {
 public:
  RequestCounts() = default;
  RequestCounts(const RequestCounts&) = delete;
  RequestCounts& operator=(const RequestCounts&) = delete;
  ~RequestCounts() { delete buckets_.load(); }

  /// Counts a request and returns the total. Threads that write one table slow each other tenfold, so when it is
  /// `contended`, the two cases that can go on for ever are sampled: high counts, and a flood of new signatures.
  std::uint64_t Add(std::uint64_t hash, Reader& reader, bool contended) {
    Buckets* buckets = buckets_.load(std::memory_order_acquire);
    if (buckets == nullptr) [[unlikely]] {
      buckets = Allocate();
    }
    Bucket& bucket = (*buckets)[hash % kBuckets];
    const std::uint64_t fingerprint = hash & ~kCountMask;
    for (Slot& slot : bucket.ways) {
      const std::uint64_t word = slot.load(std::memory_order_relaxed);
      if ((word ^ fingerprint) > kCountMask) continue;
      const std::uint64_t count = word & kCountMask;
      reader.strangers = 0;
      std::uint64_t step = 1;
      if (contended && count >= kExactCount) step = reader.random.Below(kSampling) == 0 ? kSampling : 0;
      if (step != 0 && count + step <= kCountMask) slot.store(word + step, std::memory_order_relaxed);
      return count + 1;
    }
    if (reader.strangers < kFlood) ++reader.strangers;
    if (!contended || reader.strangers < kFlood || reader.random.Below(kSampling) == 0) {
      Victim(bucket, reader).store(fingerprint | 1, std::memory_order_relaxed);
    }
    return 1;
  }

  /// Returns the count that it drops.
  std::uint64_t Forget(std::uint64_t hash) {
    Buckets* buckets = buckets_.load(std::memory_order_acquire);
    if (buckets == nullptr) return 0;
    std::uint64_t count = 0;
    for (Slot& slot : (*buckets)[hash % kBuckets].ways) {
      if ((slot.load(std::memory_order_relaxed) ^ hash) <= kCountMask) count += slot.exchange(0) & kCountMask;
    }
    return count;
  }

 private:
  using Slot = std::atomic<std::uint64_t>;  // The hash's upper bits, then the count.
  static constexpr std::uint64_t kCountMask = (1U << 24) - 1;
  static constexpr std::size_t kBuckets = 1024;
  static constexpr std::uint32_t kWays = 4;
  static constexpr std::uint64_t kExactCount = 256;
  static constexpr std::uint32_t kFlood = kBuckets * kWays;
  static constexpr std::uint32_t kSampling = 32;

  struct alignas(kWays * sizeof(Slot)) Bucket {
    std::array<Slot, kWays> ways{};
  };
  using Buckets = std::array<Bucket, kBuckets>;

  /// The lowest count, from a random start so that ties do not always cost the same slot. Now and then any slot of
  /// a full bucket, so that old counts cannot hold it for good.
  static Slot& Victim(Bucket& bucket, Reader& reader) {
    const std::uint32_t draw = reader.random.Below(kWays * kSampling);
    std::uint64_t lowest = UINT64_MAX;
    for (std::uint32_t way = 0; way < kWays; ++way) {
      const std::uint64_t count = bucket.ways[way].load(std::memory_order_relaxed) & kCountMask;
      lowest = std::min(lowest, count * kWays + (way ^ draw) % kWays);
    }
    return bucket.ways[(draw < kWays && lowest >= kWays ? draw : lowest ^ draw) % kWays];
  }

  [[gnu::noinline]] Buckets* Allocate() {
    auto made = std::make_unique<Buckets>();
    Buckets* winner = nullptr;
    return buckets_.compare_exchange_strong(winner, made.get()) ? made.release() : winner;
  }

  std::atomic<Buckets*> buckets_{nullptr};
};

}  // namespace hotforge::detail

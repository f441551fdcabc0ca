#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <hotforge/detail/lookup/reader.hpp>
#include <hotforge/detail/profile/lazy_buckets.hpp>

namespace hotforge::detail {

/// Counts how often each of a program's signatures was requested while it had no code. It is lock-free and thread-safe.
///
/// The counts are lower bounds. The table has a fixed size, so it forgets signatures, the rare ones first, and racing
/// threads can lose a count. Two signatures share a count only if 50 bits of their hashes agree.
class RequestCounts {
 public:
  /// Counts a request and returns the total. Threads that write one table slow each other tenfold. So if it is
  /// `contended`, only a sample is written in the two cases that can go on for ever: a count that is already high, and
  /// a long run of new signatures.
  [[gnu::always_inline]] std::uint64_t Add(std::uint64_t hash, Reader& reader, bool contended) {
    Bucket& bucket = buckets_.Get(hash);
    const std::uint64_t fingerprint = hash & ~kCountMask;
#pragma GCC unroll 4
    for (Slot& slot : bucket.slots) {
      const std::uint64_t word = slot.load(std::memory_order_relaxed);
      if ((word ^ fingerprint) > kCountMask) continue;
      const std::uint64_t count = word & kCountMask;
      reader.new_signatures_in_a_row = 0;
      std::uint64_t step = 1;
      if (contended && count >= kExactCount) step = reader.random.Below(kSampling) == 0 ? kSampling : 0;
      if (step != 0 && count + step <= kCountMask) slot.store(word + step, std::memory_order_relaxed);
      return count + 1;
    }
    if (reader.new_signatures_in_a_row < kLongRun) ++reader.new_signatures_in_a_row;
    if (!contended || reader.new_signatures_in_a_row < kLongRun || reader.random.Below(kSampling) == 0) {
      SlotToReplace(bucket, reader).store(fingerprint | 1, std::memory_order_relaxed);
    }
    return 1;
  }

  [[nodiscard]] std::uint64_t Find(std::uint64_t hash) const {
    const Bucket* bucket = buckets_.Find(hash);
    for (std::uint32_t i = 0; bucket != nullptr && i < Bucket::kSlots; ++i) {
      const std::uint64_t word = bucket->slots[i].load(std::memory_order_relaxed);
      if ((word ^ hash) <= kCountMask) return word & kCountMask;
    }
    return 0;
  }

  /// Forgets a signature, and returns the count that it had.
  std::uint64_t Remove(std::uint64_t hash) {
    Bucket* bucket = buckets_.Find(hash);
    if (bucket == nullptr) return 0;
    std::uint64_t count = 0;
    for (Slot& slot : bucket->slots) {
      if ((slot.load(std::memory_order_relaxed) ^ hash) <= kCountMask) count += slot.exchange(0) & kCountMask;
    }
    return count;
  }

 private:
  using Slot = Bucket::Slot;  // It holds the hash's upper bits, and then the count.
  static constexpr std::uint64_t kCountMask = (1U << 24) - 1;
  static constexpr std::size_t kBuckets = 1024;
  static constexpr std::uint64_t kExactCount = 256;
  static constexpr std::uint32_t kLongRun = kBuckets * Bucket::kSlots;
  static constexpr std::uint32_t kSampling = 32;

  /// Draws a slot, and takes it if its signature was seen only once. Otherwise it takes the lowest count. Now and then
  /// it takes the drawn slot all the same, so that old counts cannot keep a bucket for ever.
  [[gnu::always_inline]] static Slot& SlotToReplace(Bucket& bucket, Reader& reader) {
    const auto count = [](const Slot& slot) { return slot.load(std::memory_order_relaxed) & kCountMask; };
    Slot& drawn = bucket.slots[reader.random.Below(Bucket::kSlots)];
    // Slots fill from the front, so a bucket with room is seldom mistaken for a full one.
    if (count(bucket.slots.back()) != 0 && count(drawn) <= 1) return drawn;
    Slot& lowest = *std::ranges::min_element(bucket.slots, {}, count);
    return count(lowest) > 1 && reader.random.Below(kSampling) == 0 ? drawn : lowest;
  }

  LazyBuckets<kBuckets> buckets_;
};

}  // namespace hotforge::detail

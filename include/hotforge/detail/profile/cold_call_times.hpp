#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <hotforge/clock.hpp>
#include <hotforge/detail/lookup/reader.hpp>
#include <hotforge/detail/profile/cold_time.hpp>
#include <hotforge/detail/profile/lazy_buckets.hpp>

namespace hotforge::detail {

/// Keeps a ColdTime for each of a program's signatures that has no code of its own. A policy compares that time with
/// the cost of a compile. It is lock-free and thread-safe.
///
/// The times err low. The table has a fixed size, so it forgets signatures, and racing threads can lose a sample. A new
/// signature never inherits the time of the one that it replaces.
class ColdCallTimes {
 public:
  /// The result is empty if nothing is known of the signature.
  [[nodiscard, gnu::always_inline]] ColdTime Find(std::uint64_t hash) const {
    const Bucket* bucket = buckets_.Find(hash);
    if (bucket == nullptr) return {};
    // The loop has no branch, since the processor cannot predict which slot matches.
    std::uint64_t found = 0;
#pragma GCC unroll 4
    for (const Slot& slot : bucket->slots) {
      const ColdTime time = Read(slot);
      found = time.IsOf(hash) ? time.word() : found;
    }
    return ColdTime(found);
  }

  /// Draws whether to time the next call of a signature. Short calls are timed seldom, since reading the clock would
  /// cost as much as they do. So are first calls, once many in a row have been short.
  [[gnu::always_inline]] static bool ShouldTime(ColdTime known, bool first_request, Reader& reader) {
    if (known) return reader.random.Below(known.calls_per_sample()) == 0;
    return !first_request || reader.short_first_calls_in_a_row < kLongRun || reader.random.Below(kLongRun) == 0;
  }

  /// Allocates the table, so that adding a time cannot fail.
  void Reserve() { buckets_.Get(0); }

  /// Adds the time of exactly one call.
  void AddCall(std::uint64_t hash, Duration time, Reader& reader) { Add(hash, time, 1, reader); }

  /// Adds the time of a call that `ShouldTime` chose, which also stands for the calls that were skipped. A signature's
  /// first timed call stands only for itself, since it may be far longer than those.
  void AddSample(std::uint64_t hash, Duration time, Reader& reader) {
    const ColdTime known = Find(hash);
    Add(hash, time, known ? known.calls_per_sample() : 1, reader);
  }

  /// Adds `calls` calls that took `time` each.
  void Add(std::uint64_t hash, Duration time, std::uint32_t calls, Reader& reader) {
    Slot* slot = SlotOf(hash);
    ColdTime total = slot != nullptr ? Read(*slot) : ColdTime();
    if (slot == nullptr || !total.IsOf(hash)) {
      std::uint32_t& run = reader.short_first_calls_in_a_row;
      run = time < ColdTime::kSampleTime ? std::min(run + 1, kLongRun) : 0;
      slot = &MakeRoom(buckets_.Get(hash), time, reader.random);
      total = ColdTime::New(hash);
    }
    slot->store(total.Plus(time, calls, reader.random).word(), std::memory_order_relaxed);
  }

  /// Adds to the total of a signature that is known, and leaves its time for one call as it is.
  void AddCalls(std::uint64_t hash, Duration total, Reader& reader) {
    const ColdTime known = Find(hash);
    if (known)
      Add(hash, known.call_time(),
          static_cast<std::uint32_t>(std::min<Duration::rep>(total / known.call_time(), UINT32_MAX)), reader);
  }

  void MarkStoreAsked(std::uint64_t hash) {
    if (Slot* slot = SlotOf(hash)) slot->fetch_or(ColdTime().WithStoreAsked().word(), std::memory_order_relaxed);
  }

  void Remove(std::uint64_t hash) {
    while (Slot* slot = SlotOf(hash)) slot->store(0, std::memory_order_relaxed);
  }

 private:
  using Slot = Bucket::Slot;
  static constexpr std::uint32_t kLongRun = 64;

  [[gnu::always_inline]] static ColdTime Read(const Slot& slot) {
    return ColdTime(slot.load(std::memory_order_relaxed));
  }

  [[nodiscard]] Slot* SlotOf(std::uint64_t hash) const {
    Bucket* bucket = buckets_.Find(hash);
    for (std::uint32_t i = Bucket::kSlots; bucket != nullptr && i-- > 0;) {
      if (Read(bucket->slots[i]).IsOf(hash)) return &bucket->slots[i];
    }
    return nullptr;
  }

  /// Returns an empty slot, or else the one with the least time. In a full bucket it also lowers one other total, so
  /// that signatures which have stopped coming cannot keep their slots for ever.
  static Slot& MakeRoom(Bucket& bucket, Duration time, Random& random) {
    Slot* lowest = bucket.slots.data();
    for (Slot& slot : bucket.slots) {
      if (!Read(slot)) return slot;
      if (Read(slot).spent() < Read(*lowest).spent()) lowest = &slot;
    }
    Slot& drawn = bucket.slots[random.Below(Bucket::kSlots)];
    drawn.store(Read(drawn).Minus(time / 8, random).word(), std::memory_order_relaxed);
    return *lowest;
  }

  // That is room for eight times the default number of entries. Only the pages that signatures fall in take memory.
  LazyBuckets<32768> buckets_;
};

}  // namespace hotforge::detail

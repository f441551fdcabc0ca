#pragma once

#include <atomic>
#include <cstdint>
#include <hotforge/detail/graph/form.hpp>
#include <hotforge/detail/profile/lazy_buckets.hpp>
#include <optional>
#include <span>

namespace hotforge::detail {

/// Guesses the Form of a call's `Stable` arguments from their addresses, in constant time. An address that it does not
/// know gets the *usual* form of its signature, which at first has the number 0. So objects of one form take no room.
///
/// The table has a fixed size and forgets, since a wrong guess only makes a guard fail. Any thread may read it without
/// a lock, and it is written under the cache's lock.
class FormHints {
 public:
  /// An object that changes too often has this in place of a form, and its calls run the fallback.
  static constexpr std::uint32_t kResting = UINT32_MAX;
  static constexpr std::uint64_t kHashOfResting = 0x5EED'0FF0'5EED'0FF0;

  [[nodiscard, gnu::always_inline]] std::uint32_t NumberOf(std::uint64_t base,
                                                           std::span<const StableArgument> arguments) const {
    if (const std::optional<std::uint32_t> own = Find(PlaceOf(base, arguments))) return *own;
    return Find(~base).value_or(0);
  }

  /// Returns the hash of a call's whole key, given that of its other keyed arguments.
  [[nodiscard, gnu::always_inline]] std::uint64_t HashOf(std::uint64_t base,
                                                         std::span<const StableArgument> arguments) const {
    const std::uint32_t number = NumberOf(base, arguments);
    return number != kResting ? Form::HashOf(base, number) : kHashOfResting;
  }

  [[nodiscard, gnu::always_inline]] std::optional<std::uint32_t> Find(std::uint64_t place) const {
    const Bucket* bucket = buckets_.Find(place >> kIndexShift);
    for (std::uint32_t i = 0; bucket != nullptr && i < Bucket::kSlots; ++i) {
      const std::uint64_t word = bucket->slots[i].load(std::memory_order_relaxed);
      if (word >> 32 == TagOf(place)) return static_cast<std::uint32_t>(word);
      if (word == 0) break;
    }
    return std::nullopt;
  }

  /// The newest hint goes first in its bucket, and the oldest drops out.
  void Set(std::uint64_t place, std::uint32_t number) {
    std::uint64_t word = TagOf(place) << 32 | number;
    for (Bucket::Slot& slot : buckets_.Get(place >> kIndexShift).slots) {
      word = slot.exchange(word, std::memory_order_relaxed);
      if (word == 0 || word >> 32 == TagOf(place)) break;
    }
  }

  void SetUsual(std::uint64_t base, std::uint32_t number) { Set(~base, number); }

 private:
  static constexpr int kIndexShift = 52;

  static constexpr std::uint64_t TagOf(std::uint64_t place) { return static_cast<std::uint32_t>(place >> 20) | 1U; }

  LazyBuckets<std::size_t{1} << (64 - kIndexShift)> buckets_;
};

}  // namespace hotforge::detail

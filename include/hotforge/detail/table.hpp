#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hotforge/detail/readers.hpp>
#include <hotforge/entry.hpp>
#include <memory>
#include <vector>

namespace hotforge::detail {

/// A program's entries, by open addressing. It does not own them. `Guess` and `Find` are lock-free; the rest is called
/// under the cache's lock.
///
/// A slot is one word: an entry's address, with six bits of its hash where the alignment leaves zeros. Removal
/// closes its gap, so churn leaves no tombstones and never needs a new array. Outgrown arrays are emptied and kept,
/// together smaller than the one in use, so that a reader needs no hazard for the array.
class Table {
 public:
  Table() { Grow(kFirstCapacity); }

  struct Guessed {
    EntryBase* entry;  // Protected. It can be another key's.
    bool absent;       // If there is none: whether that is certain.
  };

  /// The likeliest entry for `hash`, with no second try.
  [[gnu::always_inline]] Guessed Guess(std::uint64_t hash, Reader& reader) const {
    const std::uint64_t moves = moves_.load(std::memory_order_acquire);
    const std::size_t mask = mask_.load(std::memory_order_acquire);
    const Slot* const slots = slots_.load(std::memory_order_acquire);
    // Even under an outdated mask there is an empty slot: an array has just grown, and is at most a quarter full.
    for (std::size_t i = hash;; ++i) {
      const Slot& slot = slots[i & mask];
      const std::uintptr_t word = slot.load(std::memory_order_acquire);
      if (word == 0) [[unlikely]] {
        return {nullptr, moves_.load(std::memory_order_acquire) == moves && current_.load()->mask == mask};
      }
      if ((word & kTagMask) == TagOf(hash)) [[likely]] {
        reader.Protect(EntryIn(word));
        if (slot.load() != word) [[unlikely]] {
          return {nullptr, false};
        }
        if (EntryIn(word) == nullptr) __builtin_unreachable();
        return {EntryIn(word), false};
      }
    }
  }

  /// The entry whose key `matches`, protected by `reader`; or null.
  template <std::predicate<const Word*> Matches>
  [[gnu::always_inline]] EntryBase* Find(std::uint64_t hash, Reader& reader, const Matches& matches) const {
    for (;;) {
      const std::uint64_t moves = moves_.load(std::memory_order_acquire);
      const Array& array = *current_.load(std::memory_order_acquire);
      const Slot* const slots = array.slots.data();
      for (std::size_t i = array.Home(hash);;) {
        const std::uintptr_t word = slots[i].load(std::memory_order_acquire);
        if (word == 0) break;
        if ((word & kTagMask) == TagOf(hash)) [[likely]] {
          EntryBase* entry = EntryIn(word);
          reader.Protect(entry);
          if (slots[i].load() != word) [[unlikely]] {
            continue;
          }
          if (matches(entry->key)) [[likely]] {
            return entry;
          }
        }
        i = array.Next(i);
      }
      // An entry that was moved meanwhile may have slipped past the search.
      if (moves_.load(std::memory_order_acquire) == moves) return nullptr;
    }
  }

  /// The listed entry with the same key as `like`, or null.
  [[nodiscard]] EntryBase* FindSame(const EntryBase& like) const {
    const Array& array = *arrays_.back();
    for (std::size_t i = array.Home(like.hash);; i = array.Next(i)) {
      EntryBase* entry = array.At(i);
      if (entry == nullptr || (entry->hash == like.hash && entry->spec == like.spec)) return entry;
    }
  }

  void Insert(EntryBase& entry) {
    // A collision is a mispredicted branch, so a small array is kept sparse. A large one would cost cache misses.
    const std::size_t capacity = arrays_.back()->slots.size();
    if ((capacity < kSparseBelow ? 8 : 2) * (size_ + 1) > capacity) Grow(2 * capacity);
    arrays_.back()->Insert(entry);
    ++size_;
  }

  void Remove(const EntryBase& entry) {
    Array& array = *arrays_.back();
    std::size_t gap = array.Home(entry.hash);
    while (array.At(gap) != &entry) gap = array.Next(gap);
    for (std::size_t i = array.Next(gap); array.At(i) != nullptr; i = array.Next(i)) {
      const std::size_t displacement = (i - array.Home(array.At(i)->hash)) & array.mask;
      if (displacement < ((i - gap) & array.mask)) continue;
      array.slots[gap].store(array.slots[i].load(std::memory_order_relaxed));
      moves_.fetch_add(1);
      gap = i;
    }
    array.slots[gap].store(0);
    --size_;
  }

  [[nodiscard]] std::vector<EntryBase*> Entries() const {
    std::vector<EntryBase*> entries;
    for (std::size_t i = 0; i <= arrays_.back()->mask; ++i) {
      if (EntryBase* entry = arrays_.back()->At(i)) entries.push_back(entry);
    }
    return entries;
  }

 private:
  using Slot = std::atomic<std::uintptr_t>;
  static constexpr std::size_t kFirstCapacity = 16;
  static constexpr std::size_t kSparseBelow = 4096;
  static constexpr std::uintptr_t kTagMask = alignof(EntryBase) - 1;

  static std::uintptr_t TagOf(std::uint64_t hash) { return hash >> std::countl_zero(kTagMask); }

  static EntryBase* EntryIn(std::uintptr_t word) {
    return reinterpret_cast<EntryBase*>(word & ~kTagMask);  // NOLINT(performance-no-int-to-ptr)
  }

  struct Array {
    explicit Array(std::size_t capacity) : mask(capacity - 1), slots(capacity) {}

    [[nodiscard]] std::size_t Home(std::uint64_t hash) const { return hash & mask; }
    [[nodiscard]] std::size_t Next(std::size_t i) const { return (i + 1) & mask; }
    [[nodiscard]] EntryBase* At(std::size_t i) const { return EntryIn(slots[i].load(std::memory_order_relaxed)); }

    void Insert(EntryBase& entry) {
      std::size_t i = Home(entry.hash);
      while (At(i) != nullptr) i = Next(i);
      slots[i].store(reinterpret_cast<std::uintptr_t>(&entry) | TagOf(entry.hash), std::memory_order_release);
    }

    std::size_t mask;
    std::vector<Slot> slots;
  };

  void Grow(std::size_t capacity) {
    auto array = std::make_unique<Array>(capacity);
    Array* outgrown = arrays_.empty() ? nullptr : arrays_.back().get();
    if (outgrown != nullptr) {
      for (EntryBase* entry : Entries()) array->Insert(*entry);
    }
    current_.store(arrays_.emplace_back(std::move(array)).get());
    slots_.store(arrays_.back()->slots.data());
    mask_.store(arrays_.back()->mask);
    if (outgrown == nullptr) return;
    moves_.fetch_add(1);
    for (Slot& slot : outgrown->slots) slot.store(0);
  }

  // The current array's, one load nearer. The mask is read first and written last, so it never exceeds the array.
  std::atomic<std::size_t> mask_{0};
  std::atomic<const Slot*> slots_{nullptr};
  std::atomic<const Array*> current_{nullptr};
  std::atomic<std::uint64_t> moves_{0};  // Rises after an entry is copied and before its old slot is overwritten.
  std::vector<std::unique_ptr<Array>> arrays_;
  std::size_t size_ = 0;
};

}  // namespace hotforge::detail

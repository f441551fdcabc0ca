#pragma once

#include <atomic>
#include <bit>
#include <cassert>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hotforge/detail/lookup/entry_base.hpp>
#include <hotforge/detail/lookup/reader.hpp>
#include <memory>
#include <vector>

namespace hotforge::detail {

/// A hash table of a program's entries, which it does not own. `Probe` and `Find` are lock-free, and any thread may
/// call them with a Reader that it holds. The rest is called under the cache's lock.
///
/// The table uses linear probing. A slot is one word: an entry's address, with a tag of six bits of its hash where the
/// alignment leaves zeros. A removal moves later entries back to close its gap, so churn never needs a new array.
/// Outgrown arrays are emptied but not freed, so a search needs no hazard pointer for the array. Together they are
/// smaller than the one in use.
class Table {
 public:
  Table() { Grow(kFirstCapacity); }

  /// What `Probe` found. If `entry` is null and `absent` is false, the table changed meanwhile, and `Find` must decide.
  struct Probed {
    EntryBase* entry;  // The Reader protects it. It may have another key, so the caller must compare.
    bool absent;       // The table certainly has no entry with this hash.
  };

  /// Returns the first entry whose tag fits `hash`. This is the quick half of `Find`, and it never tries again.
  [[gnu::always_inline]] Probed Probe(std::uint64_t hash, Reader& reader) const {
    const std::uint64_t moves = moves_.load(std::memory_order_acquire);
    const std::size_t mask = mask_.load(std::memory_order_acquire);
    const Slot* const slots = slots_.load(std::memory_order_acquire);
    // The loop ends even under an outdated mask, since an array that has just grown is at most a quarter full.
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

  /// Returns the entry that `matches`, protected by `reader`, or null. After a null result, `reader` may still
  /// protect some other entry that the search passed.
  template <std::predicate<const EntryBase&> Matches>
  [[gnu::always_inline]] EntryBase* Find(std::uint64_t hash, Reader& reader, const Matches& matches) const {
    for (;;) {
      const std::uint64_t moves = moves_.load(std::memory_order_acquire);
      const Array& array = *current_.load(std::memory_order_acquire);
      const Slot* const slots = array.slots.data();
      for (std::size_t i = array.FirstSlotOf(hash);;) {
        const std::uintptr_t word = slots[i].load(std::memory_order_acquire);
        if (word == 0) break;
        if ((word & kTagMask) == TagOf(hash)) [[likely]] {
          EntryBase* entry = EntryIn(word);
          reader.Protect(entry);
          if (slots[i].load() != word) [[unlikely]] {
            continue;
          }
          if (matches(*entry)) [[likely]] {
            return entry;
          }
        }
        i = array.Next(i);
      }
      // An entry that was moved meanwhile may have slipped past the search.
      if (moves_.load(std::memory_order_acquire) == moves) return nullptr;
    }
  }

  /// Returns the table's entry with the same key as `like`, or null.
  [[nodiscard]] EntryBase* FindSame(const EntryBase& like) const {
    const Array& array = *arrays_.back();
    for (std::size_t i = array.FirstSlotOf(like.hash);; i = array.Next(i)) {
      EntryBase* entry = array.At(i);
      if (entry == nullptr || (entry->hash == like.hash && entry->spec == like.spec)) return entry;
    }
  }

  [[nodiscard]] std::vector<EntryBase*> WithHash(std::uint64_t hash) const {
    const Array& array = *arrays_.back();
    std::vector<EntryBase*> entries;
    for (std::size_t i = array.FirstSlotOf(hash); array.At(i) != nullptr; i = array.Next(i)) {
      if (array.At(i)->hash == hash) entries.push_back(array.At(i));
    }
    return entries;
  }

  void Insert(EntryBase& entry) {
    assert(FindSame(entry) == nullptr && "a key has at most one entry in a table");
    // A collision costs a mispredicted branch, so a small array is kept sparse. A large one would cost cache misses.
    const std::size_t capacity = arrays_.back()->slots.size();
    if ((capacity < kSparseBelow ? 8 : 2) * (size_ + 1) > capacity) Grow(2 * capacity);
    arrays_.back()->Insert(entry);
    ++size_;
    assert(2 * size_ <= arrays_.back()->slots.size() && "every search must meet an empty slot");
  }

  /// Searches that start afterwards do not find `entry`, but earlier ones may still be using it.
  void Remove(const EntryBase& entry) {
    assert(FindSame(entry) == &entry);
    Array& array = *arrays_.back();
    std::size_t gap = array.FirstSlotOf(entry.hash);
    while (array.At(gap) != &entry) gap = array.Next(gap);
    for (std::size_t i = array.Next(gap); array.At(i) != nullptr; i = array.Next(i)) {
      // An entry may move back into the gap only if that is not before its first slot.
      const std::size_t displacement = (i - array.FirstSlotOf(array.At(i)->hash)) & array.mask;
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

  /// The slots at one capacity, which is a power of two.
  struct Array {
    explicit Array(std::size_t capacity) : mask(capacity - 1), slots(capacity) {}

    [[nodiscard]] std::size_t FirstSlotOf(std::uint64_t hash) const { return hash & mask; }
    [[nodiscard]] std::size_t Next(std::size_t i) const { return (i + 1) & mask; }
    [[nodiscard]] EntryBase* At(std::size_t i) const { return EntryIn(slots[i].load(std::memory_order_relaxed)); }

    void Insert(EntryBase& entry) {
      assert((reinterpret_cast<std::uintptr_t>(&entry) & kTagMask) == 0);
      std::size_t i = FirstSlotOf(entry.hash);
      while (At(i) != nullptr) i = Next(i);
      slots[i].store(reinterpret_cast<std::uintptr_t>(&entry) | TagOf(entry.hash), std::memory_order_release);
    }

    std::size_t mask;
    std::vector<Slot> slots;
  };

  void Grow(std::size_t capacity) {
    assert(std::has_single_bit(capacity) && capacity > mask_.load() + 1);
    auto array = std::make_unique<Array>(capacity);
    Array* outgrown = arrays_.empty() ? nullptr : arrays_.back().get();
    if (outgrown != nullptr) {
      for (EntryBase* entry : Entries()) array->Insert(*entry);
    }
    current_.store(arrays_.emplace_back(std::move(array)).get());
    slots_.store(arrays_.back()->slots.data());
    mask_.store(arrays_.back()->mask);
    if (outgrown == nullptr) return;
    // A search in the old array must fail its check of the slot, since later removals do not reach that array.
    moves_.fetch_add(1);
    for (Slot& slot : outgrown->slots) slot.store(0);
  }

  // These two repeat the current array's members, to save `Probe` a load. The mask is read first and written last, so
  // it is never too large for the slots.
  std::atomic<std::size_t> mask_{0};
  std::atomic<const Slot*> slots_{nullptr};
  std::atomic<const Array*> current_{nullptr};
  // This rises after an entry is copied to a new slot and before its old slot is overwritten. So a search that sees the
  // same value at both ends has missed no entry.
  std::atomic<std::uint64_t> moves_{0};
  std::vector<std::unique_ptr<Array>> arrays_;
  std::size_t size_ = 0;
};

}  // namespace hotforge::detail

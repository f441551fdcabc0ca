#pragma once

#include <algorithm>
#include <atomic>
#include <cassert>
#include <concepts>
#include <cstddef>
#include <hotforge/detail/host/thread.hpp>
#include <hotforge/detail/lookup/left_calls.hpp>
#include <hotforge/detail/lookup/reader.hpp>
#include <memory>
#include <utility>
#include <vector>

namespace hotforge::detail {

/// Owns a program's Readers, and finds an idle one for the calling thread. It looks threads up by id in a small hash
/// table, because a `thread_local` costs more in a shared object and cannot be made for each program.
///
/// `FirstIfIdle`, `Find` and `threads` are lock-free, and a thread may pass only its own id. The rest is called under
/// the cache's lock. A Reader lives as long as this object does.
class Readers {
 public:
  explicit Readers(bool need_fence) : need_fence_(need_fence) { Grow(kFirstCapacity); }

  /// Returns the thread's first Reader, if it is idle and in the first slot that a search would try. Otherwise it
  /// returns null, and the caller goes on to `Find`.
  [[nodiscard, gnu::always_inline]] Reader* FirstIfIdle(ThreadId thread) const {
    const std::size_t mask = mask_.load(std::memory_order_acquire);
    const Slot& slot = slots_.load(std::memory_order_acquire)[Hash(thread) & mask];
    if (slot.thread.load(std::memory_order_acquire) != thread) [[unlikely]] {
      return nullptr;
    }
    Reader& reader = *slot.reader.load(std::memory_order_relaxed);
    if (!reader.is_idle()) [[unlikely]] {
      return nullptr;
    }
    return &reader;
  }

  /// Returns an idle Reader of the thread. If it has none, or its last call seems to have been left, this returns null,
  /// and the caller goes on to `Add`.
  [[nodiscard]] Reader* Find(ThreadId thread, const OwnFrames& own) const {
    const Slot* slot = SlotOf(thread);
    if (slot == nullptr || left_calls_.IsNew(*slot->reader.load(std::memory_order_relaxed), own)) return nullptr;
    return NextIdle(*slot);
  }

  [[nodiscard]] bool Knows(ThreadId thread) const { return SlotOf(thread) != nullptr; }

  /// Returns an idle Reader for the thread. That may be one whose call was left, or a new one.
  Reader& Add(ThreadId thread, const OwnFrames& own) {
    assert(thread > kVacated);
    const Slot* slot = SlotOf(thread);
    if (slot == nullptr) {
      while (IsCrowded(thread)) Grow(2 * arrays_.back()->slots.size());
      Reader& only = TakeSpare();
      arrays_.back()->Insert(thread, &only);
      threads_.fetch_add(1, std::memory_order_relaxed);
      return only;
    }
    Reader& first = *slot->reader.load(std::memory_order_relaxed);
    left_calls_.Note(first, own);
    if (Reader* idle = NextIdle(*slot)) return *idle;
    std::size_t count = 1;
    for (const Reader* reader = first.next; reader != &first; reader = reader->next) ++count;
    Reader* reader = &first;
    do {
      left_calls_.Note(*reader, own);
      if (count >= LeftCalls::kReadersBeforeReuse) left_calls_.Release(*reader);
      reader = reader->next;
    } while (reader != &first);
    if (Reader* idle = NextIdle(*slot)) return *idle;
    // The ring doubles, so that a thread with thousands of suspended calls seldom searches all of it in vain.
    for (; count > 0; --count) {
      Reader& added = TakeSpare();
      added.next = std::exchange(first.next, &added);
    }
    slot->reader.store(first.next, std::memory_order_relaxed);
    return *first.next;
  }

  /// Takes back the Readers of threads that have ended, for other threads to use. Their counts stay. So do their hazard
  /// pointers, since a call that was suspended on such a thread may be resumed on another.
  template <std::predicate<ThreadId> HasEnded>
  void RemoveThreads(const HasEnded& has_ended) {
    for (Slot& slot : arrays_.back()->slots) {
      const ThreadId thread = slot.thread.load(std::memory_order_relaxed);
      if (thread <= kVacated || !has_ended(thread)) continue;
      Reader* const first = slot.reader.load(std::memory_order_relaxed);
      Reader* reader = first;
      do {
        left_calls_.Release(*reader);
        spare_.push_back(reader);
        reader = std::exchange(reader->next, reader);
      } while (reader != first);
      slot.thread.store(kVacated, std::memory_order_relaxed);
      threads_.fetch_sub(1, std::memory_order_relaxed);
    }
    assert(spare_.size() + threads() <= all_.size());
  }

  /// Marks every call, of any thread, that `own` shows to have been left.
  void NoteLeftCalls(const OwnFrames& own) {
    for (const auto& reader : all_) left_calls_.Note(*reader, own);
  }

  [[nodiscard]] LeftCalls& left_calls() { return left_calls_; }
  [[nodiscard]] std::size_t threads() const { return threads_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool need_fence() const { return need_fence_; }
  [[nodiscard]] const std::vector<std::unique_ptr<Reader>>& all() const { return all_; }

 private:
  static constexpr std::size_t kFirstCapacity = 8;
  // No thread has either of these ids. A search stops at an empty slot, and goes on past a vacated one.
  static constexpr ThreadId kEmpty = 0;
  static constexpr ThreadId kVacated = 1;

  static std::size_t Hash(ThreadId thread) { return thread * 0x9E3779B97F4A7C15U >> 40; }

  /// One thread, and the Reader in its ring to try first. Only that thread uses `reader` without the lock.
  struct Slot {
    std::atomic<ThreadId> thread{kEmpty};
    mutable std::atomic<Reader*> reader{nullptr};
  };

  /// The slots at one capacity, which is a power of two.
  struct Array {
    explicit Array(std::size_t capacity) : mask(capacity - 1), slots(capacity) {}

    [[nodiscard]] std::size_t FirstSlotOf(ThreadId thread) const { return Hash(thread) & mask; }

    void Insert(ThreadId thread, Reader* reader) {
      std::size_t i = FirstSlotOf(thread);
      while (slots[i].thread.load(std::memory_order_relaxed) > kVacated) i = (i + 1) & mask;
      slots[i].reader.store(reader, std::memory_order_relaxed);
      slots[i].thread.store(thread, std::memory_order_release);
    }

    std::size_t mask;
    std::vector<Slot> slots;
  };

  [[nodiscard]] const Slot* SlotOf(ThreadId thread) const {
    const Array& array = *current_.load(std::memory_order_acquire);
    const std::size_t first = array.FirstSlotOf(thread);
    std::size_t i = first;
    do {
      const ThreadId owner = array.slots[i].thread.load(std::memory_order_acquire);
      if (owner == thread) [[likely]] {
        return &array.slots[i];
      }
      if (owner == kEmpty) break;
      i = (i + 1) & array.mask;
    } while (i != first);
    return nullptr;
  }

  /// Returns an idle Reader of the slot's ring, or null. It becomes the one that `FirstIfIdle` tries, since a suspended
  /// call may hold the earlier one for long.
  static Reader* NextIdle(const Slot& slot) {
    Reader* const first = slot.reader.load(std::memory_order_relaxed);
    if (first->is_idle()) return first;
    Reader* reader = first->next;
    while (reader != first && !reader->is_idle()) reader = reader->next;
    if (reader == first) return nullptr;
    slot.reader.store(reader, std::memory_order_relaxed);
    return reader;
  }

  /// Returns an idle Reader that belongs to no thread.
  Reader& TakeSpare() {
    const auto idle =
        std::find_if(spare_.rbegin(), spare_.rend(), [](const Reader* spare) { return spare->is_idle(); });
    if (idle != spare_.rend()) {
      Reader& reader = *std::exchange(*idle, spare_.back());
      spare_.pop_back();
      assert(reader.next == &reader);
      return reader;
    }
    if (spare_.capacity() <= all_.size()) spare_.reserve(2 * all_.size() + 1);  // So `RemoveThreads` never allocates.
    Reader& made = *all_.emplace_back(std::make_unique<Reader>());
    made.needs_fence = need_fence_;
    made.random = Random(all_.size());
    made.next_sample = 1 + made.random.Below(kHitsPerSample);
    return made;
  }

  /// `FirstIfIdle` always fails for a thread that is not in its first slot, so a collision is worth a much larger
  /// array.
  [[nodiscard]] bool IsCrowded(ThreadId newcomer) const {
    const Array& array = *arrays_.back();
    const bool collides = array.slots[array.FirstSlotOf(newcomer)].thread.load(std::memory_order_relaxed) > kVacated;
    return (collides ? 16 : 2) * (threads() + 1) > array.slots.size();
  }

  /// Older arrays are kept, since threads may still be searching them. Together they are smaller than the newest.
  void Grow(std::size_t capacity) {
    assert(capacity > mask_.load() + 1 && (capacity & (capacity - 1)) == 0);
    auto array = std::make_unique<Array>(capacity);
    if (!arrays_.empty()) {
      for (const Slot& slot : arrays_.back()->slots) {
        const ThreadId thread = slot.thread.load(std::memory_order_relaxed);
        if (thread > kVacated) array->Insert(thread, slot.reader.load(std::memory_order_relaxed));
      }
    }
    current_.store(arrays_.emplace_back(std::move(array)).get(), std::memory_order_release);
    slots_.store(arrays_.back()->slots.data());
    mask_.store(arrays_.back()->mask);
  }

  // These two repeat the current array's members, to save `FirstIfIdle` a load. The mask is read first and written
  // last, so it is never too large for the slots.
  std::atomic<std::size_t> mask_{0};
  std::atomic<const Slot*> slots_{nullptr};
  std::atomic<const Array*> current_{nullptr};
  std::atomic<std::size_t> threads_{0};
  const bool need_fence_;
  LeftCalls left_calls_;
  std::vector<std::unique_ptr<Array>> arrays_;
  std::vector<std::unique_ptr<Reader>> all_;
  std::vector<Reader*> spare_;  // These belong to no thread, but a suspended call may still hold one.
};

}  // namespace hotforge::detail

#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <hotforge/detail/base/random.hpp>
#include <hotforge/detail/lookup/entry_base.hpp>
#include <hotforge/detail/residency/expected_use.hpp>
#include <hotforge/detail/residency/program_record.hpp>
#include <limits>
#include <memory>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

namespace hotforge::detail {

/// Owns a cache's ready entries, and chooses which to evict. It draws a random sample, and takes the entry that is
/// expected to save the least rebuild time for each of its bytes. It is used under the cache's lock.
class EvictionSet {
 public:
  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  /// Allocates ahead, so that the next `Add` cannot fail.
  void Reserve() { entries_.reserve(std::bit_ceil(entries_.size() + 1)); }

  /// `requests` is how often the key was asked for before it had code. A key that was evicted earlier also gets its old
  /// frequency back, since otherwise one that keeps returning would never stay.
  void Add(std::shared_ptr<EntryBase> entry, std::uint32_t requests) {
    const auto remembered = evicted_frequencies_.extract(FingerprintOf(*entry));
    entry->frequency.fetch_add(requests + (remembered ? remembered.mapped() : 0), std::memory_order_relaxed);
    expected_use_.Add(*entry, /*is_rebuild=*/!remembered.empty());
    entry->eviction_index = entries_.size();
    bytes_ += entries_.emplace_back(std::move(entry))->bytes;
  }

  void Remove(const EntryBase& entry) {
    bytes_ -= entry.bytes;
    const std::size_t index = entry.eviction_index;
    entries_.back()->eviction_index = index;
    entries_[index].swap(entries_.back());
    entries_.pop_back();
  }

  /// Returns the next entry to evict, and remembers its frequency. It returns `spared` only if there is no other entry.
  EntryBase& ChooseVictim(EntryBase& spared) {
    if (++evictions_since_halving_ >= kEvictionsPerEntryPerHalving * size()) HalveFrequencies();
    const bool large = size() > kLarge;
    const std::span sample(sample_.data(), large ? 2 * kDrawnWhenLarge : std::min(size(), kSampleSize));
    for (std::size_t i = 0; i < sample.size(); ++i) {
      std::size_t& index = sample[i].index;
      if (size() <= kSampleSize) {
        index = i;
      } else if (!large || i < kDrawnWhenLarge || index >= size()) {
        index = random_.Below(static_cast<std::uint32_t>(size()));
        __builtin_prefetch(&entries_[index]);
      }
    }
    // Prefetching the whole sample first lets its cache misses overlap.
    for (const Candidate& candidate : sample) {
      __builtin_prefetch(&entries_[candidate.index]->frequency);
      __builtin_prefetch(&entries_[candidate.index]->use.age);
      __builtin_prefetch(&entries_[candidate.index]->marks);
    }
    for (Candidate& candidate : sample) {
      EntryBase& entry = *entries_[candidate.index];
      candidate.score = &entry == &spared ? std::numeric_limits<double>::infinity() : RetentionScore(entry);
    }
    // This sorts the highest scores to the front, where the next draw replaces them. The lowest stay candidates.
    for (std::size_t i = 1; large && i < sample.size(); ++i) {
      for (std::size_t j = i; j > 0 && sample[j - 1].score < sample[j].score; --j) std::swap(sample[j - 1], sample[j]);
    }
    const std::size_t gone = std::ranges::min(sample, {}, &Candidate::score).index;
    for (Candidate& candidate : sample) candidate.index = candidate.index == gone ? SIZE_MAX : candidate.index;
    EntryBase* victim = entries_[gone].get();
    evicted_frequencies_[FingerprintOf(*victim)] = victim->frequency.load(std::memory_order_relaxed);
    return *victim;
  }

 private:
  static constexpr std::size_t kSampleSize = 32;
  // Above this many entries, most of a sample would miss the processor's caches. So only a few are drawn, and they are
  // compared with the same number of low scorers from the last eviction.
  static constexpr std::size_t kLarge = 8192;
  static constexpr std::size_t kDrawnWhenLarge = 8;
  // This was chosen by running benchmarks/eviction.cpp.
  static constexpr std::size_t kEvictionsPerEntryPerHalving = 12;

  /// One member of the sample. A removal can give its index to another entry, which is then as good as a fresh draw.
  struct Candidate {
    std::size_t index = SIZE_MAX;
    double score = 0;
  };

  static std::uint64_t FingerprintOf(const EntryBase& entry) { return entry.hash + entry.program->id; }

  /// Returns expected calls * rebuild time / bytes.
  double RetentionScore(EntryBase& entry) {
    return expected_use_.Of(entry, size()) * static_cast<double>(entry.rebuild_cost.count() + 1) /
           static_cast<double>(entry.bytes + 1);
  }

  /// Halving lets popularity shift. It also bounds `evicted_frequencies_`, since keys that were seen once drop out.
  void HalveFrequencies() {
    evictions_since_halving_ = 0;
    for (const auto& entry : entries_) ExpectedUse::Halve(*entry);
    for (auto& [key, frequency] : evicted_frequencies_) frequency /= 2;
    std::erase_if(evicted_frequencies_, [](const auto& remembered) { return remembered.second == 0; });
  }

  std::vector<std::shared_ptr<EntryBase>> entries_;
  std::size_t bytes_ = 0;
  std::unordered_map<std::uint64_t, std::uint32_t> evicted_frequencies_;
  std::size_t evictions_since_halving_ = 0;
  ExpectedUse expected_use_;
  std::array<Candidate, kSampleSize> sample_{};
  Random random_;
};

}  // namespace hotforge::detail

#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <hotforge/declaration.hpp>
#include <hotforge/detail/key/key_format.hpp>
#include <utility>
#include <vector>

namespace hotforge::detail {

/// Learns which of a program's constants and extents keep varying, so that they can be left to run time.
///
/// It keeps a pattern for each level. Level 0 leaves nothing to run time, each further level leaves more, and the last
/// leaves all that it may. Once a level has seen a few different keys, the next level is published. That bounds the
/// number of builds that are made without having paid for themselves.
///
/// `AddExample` is called under the cache's lock. The rest is lock-free.
class Widening {
 public:
  static constexpr std::size_t kLastLevel = 4;
  static constexpr std::size_t kMostExamples = 64;

  /// One call's values, with a word for each bit of each parameter's Mask.
  using Example = std::vector<Word>;

  Widening(const Declaration& declaration, std::size_t widen_after)
      : widen_after_(std::min(widen_after, kMostExamples)),
        width_(declaration.parameters.size()),
        masks_((kLastLevel + 1) * width_) {
    for (std::size_t i = 0; i < width_; ++i)
      masks_[kLastLevel * width_ + i] = declaration.parameters[i].widenable ? ~Mask{0} : 0;
    if (widen_after_ == 0) level_ = kLastLevel;
  }

  /// The levels from `first_level` to `level` can have variants.
  [[nodiscard]] std::size_t first_level() const { return first_level_; }
  [[nodiscard]] std::size_t level() const { return level_.load(std::memory_order_acquire); }
  [[nodiscard]] const Mask* PatternAt(std::size_t level) const { return &masks_[level * width_]; }

  /// Says whether the current level already has an example with that digest.
  [[nodiscard]] bool HasSeen(std::uint64_t digest) const {
    for (std::size_t i = 0; i < widen_after_; ++i) {
      if (seen_[i].load(std::memory_order_relaxed) == digest) return true;
    }
    return false;
  }

  /// Notes a call that found no code under the pattern of `at_level`. Enough different ones publish the next level.
  void AddExample(std::size_t at_level, std::uint64_t digest, const Example& example) {
    assert(at_level < kLastLevel && example.size() == width_ * kMaskBits);
    if (at_level != level() || HasSeen(digest)) return;
    const std::size_t earlier = examples_.size() / example.size();
    for (const Word value : example) examples_.push_back(value);
    if (earlier < widen_after_) return seen_[earlier].store(digest, std::memory_order_relaxed);
    if (at_level + 1 < kLastLevel) AddPattern(at_level + 1);
    examples_.clear();
    level_.store(at_level + 1, std::memory_order_release);
  }

 private:
  /// Makes a level's pattern: the one before it, plus the positions that differ in most examples. If none does, it adds
  /// those with the most different values.
  void AddPattern(std::size_t level) {
    std::vector<std::size_t> values(width_ * kMaskBits);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = CountValues(i);
    const std::size_t most = *std::max_element(values.begin(), values.end());
    const std::size_t enough = std::max<std::size_t>(std::min((widen_after_ + 1) / 2 + 1, most), 2);
    std::copy_n(PatternAt(level - 1), width_, &masks_[level * width_]);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (values[i] >= enough) masks_[level * width_ + i / kMaskBits] |= Mask{1} << i % kMaskBits;
    }
  }

  [[nodiscard]] std::size_t CountValues(std::size_t position) const {
    std::vector<Word> values;
    for (std::size_t i = position; i < examples_.size(); i += width_ * kMaskBits) {
      if (std::find(values.begin(), values.end(), examples_[i]) == values.end()) values.push_back(examples_[i]);
    }
    return values.size();
  }

  std::atomic<std::size_t> level_{0};
  const std::size_t widen_after_;
  const std::size_t first_level_ = widen_after_ == 0 ? kLastLevel : 1;
  const std::size_t width_;
  std::vector<Mask> masks_;  // A level's masks never change once it is published, so readers need no lock.
  std::array<std::atomic<std::uint64_t>, kMostExamples> seen_{};
  std::vector<Word> examples_;  // These are the current level's examples, one after another.
};

}  // namespace hotforge::detail

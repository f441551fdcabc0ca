#pragma once

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdint>
#include <hotforge/clock.hpp>
#include <hotforge/detail/base/random.hpp>

namespace hotforge::detail {

/// The time that one signature's calls have taken while it had no code of its own. It is a plain value that fits in one
/// word, so that threads can share it without a lock.
///
/// From the top, the word has 29 bits of the signature's hash, one bit for whether the store was asked, 8 bits for the
/// time of one call, and 26 for the total. A word of zero means that nothing is known.
class ColdTime {
 public:
  /// A timed call stands for about this much time, so that reading the clock costs under a hundredth of it.
  static constexpr Duration kSampleTime{8192};

  ColdTime() = default;
  explicit ColdTime(std::uint64_t word) : word_(word) {}
  /// Starts a signature's total. It assumes long calls, so that the first few are all timed whatever they take.
  static ColdTime New(std::uint64_t hash) {
    return ColdTime((hash & kFingerprint) | CodeOf(2 * kSampleTime) << kSumBits);
  }

  explicit operator bool() const { return word_ != 0; }
  [[nodiscard]] std::uint64_t word() const { return word_; }
  [[nodiscard]] bool IsOf(std::uint64_t hash) const { return ((word_ ^ hash) & kFingerprint) == 0 && word_ != 0; }
  [[nodiscard]] bool store_was_asked() const { return (word_ & kStoreAsked) != 0; }

  [[nodiscard]] Duration spent() const {
    return ticks() == kMostTicks ? Duration::max() : static_cast<Duration::rep>(ticks()) * kTick;
  }
  /// Returns the time of one call, up to a ninth too low. The estimate rises at once, but at most halves with a sample.
  [[nodiscard]] Duration call_time() const {
    return Duration((8 + (call_time_code() & 7)) << (1 + (call_time_code() >> 3)));
  }
  /// One call in this many is timed.
  [[nodiscard]] std::uint32_t calls_per_sample() const {
    const std::uint64_t octave = std::clamp<std::uint64_t>(call_time_code() >> 3, 2, CodeOf(kSampleTime) >> 3);
    return 1U << ((CodeOf(kSampleTime) >> 3) - octave);
  }

  [[nodiscard]] ColdTime WithStoreAsked() const { return ColdTime(word_ | kStoreAsked); }

  /// Returns the value after `calls` more calls that took `time` each.
  [[nodiscard]] ColdTime Plus(Duration time, std::uint32_t calls, Random& random) const {
    const std::uint64_t next_code = std::max(CodeOf(time), std::max<std::uint64_t>(call_time_code(), 9) - 8);
    const std::uint64_t sum = std::min(ticks() + TicksOf(std::min(time, kLongest) * calls, random), kMostTicks);
    return ColdTime((word_ & (kFingerprint | kStoreAsked)) | next_code << kSumBits | sum);
  }
  [[nodiscard]] ColdTime Minus(Duration time, Random& random) const {
    return ColdTime(word_ - std::min(ticks(), TicksOf(std::min(time, kLongest), random)));
  }

 private:
  static constexpr int kSumBits = 26;
  static constexpr std::uint64_t kMostTicks = (1U << kSumBits) - 1;
  static constexpr std::uint64_t kStoreAsked = std::uint64_t{1} << (kSumBits + 8);
  static constexpr std::uint64_t kFingerprint = -(kStoreAsked << 1);
  static constexpr Duration kTick = std::chrono::microseconds(10);
  static constexpr Duration kLongest = std::chrono::hours(1);

  /// Packs a time from 16 ns to a minute into 8 bits, with eight steps to each doubling.
  static constexpr std::uint64_t CodeOf(Duration time) {
    const auto count =
        static_cast<std::uint64_t>(std::clamp<Duration::rep>(time.count(), 16, (Duration::rep{1} << 36) - 1));
    const auto octave = static_cast<std::uint64_t>(59 - std::countl_zero(count));
    return octave << 3 | (count >> (octave + 1) & 7);
  }

  /// Rounds up or down at random, so that calls shorter than a tick still add up.
  static std::uint64_t TicksOf(Duration time, Random& random) {
    return static_cast<std::uint64_t>((std::max(time, Duration::zero()) + Duration(random.Below(kTick.count()))) /
                                      kTick);
  }

  [[nodiscard]] std::uint64_t ticks() const { return word_ & kMostTicks; }
  [[nodiscard]] std::uint64_t call_time_code() const { return word_ >> kSumBits & 0xFF; }

  std::uint64_t word_ = 0;
};

}  // namespace hotforge::detail

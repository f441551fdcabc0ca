#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <concepts>
#include <cstdint>
#include <hotforge/backend.hpp>
#include <hotforge/clock.hpp>
#include <hotforge/detail/profile/cold_call_times.hpp>
#include <memory>
#include <optional>
#include <utility>

namespace hotforge::detail {

/// Holds the timers of a program's cold calls whose work is still queued, as on a GPU. Later calls add the times that
/// have become known to its ColdCallTimes, so nobody waits for one. It is lock-free and thread-safe.
class QueuedSamples {
 public:
  /// One timed call, which stands for `calls` of its signature.
  struct Sample {
    std::uint64_t hash;
    std::uint32_t calls;
    std::unique_ptr<QueuedTimer> timer{};
    Duration on_host{};  // A fallback may do its work at once, and queue none.
  };

  explicit QueuedSamples(ColdCallTimes& times) : times_(times) {}
  QueuedSamples(const QueuedSamples&) = delete;
  QueuedSamples& operator=(const QueuedSamples&) = delete;
  ~QueuedSamples() {
    for (Slot& slot : slots_) Take(slot);
  }

  /// Draws among the calls that `ColdCallTimes::ShouldTime` has chosen, since such a timer costs far more than reading
  /// a clock. It returns null for a call that is not to be timed.
  std::unique_ptr<Sample> Draw(std::uint64_t hash, Reader& reader) {
    const ColdTime known = times_.Find(hash);
    const Duration expected = known ? known.call_time() : Duration(latest_.load(std::memory_order_relaxed));
    const auto gap = static_cast<std::uint32_t>(
        std::clamp<Duration::rep>(kSampleTime / expected, 1, known ? kLongestGap : kLongestGapIfUnknown));
    if (reader.random.Below(gap) != 0) return nullptr;
    times_.Reserve();
    const std::uint32_t calls = known ? gap * known.calls_per_sample() : 1;
    if (Collect(reader)) return std::make_unique<Sample>(Sample{hash, calls});
    // The host is far ahead of the device, so what is known of the signature must do.
    if (known) times_.Add(hash, expected, calls, reader);
    return nullptr;
  }

  /// Takes a sample whose call has returned. It is dropped if other threads have taken all the room.
  void Put(std::unique_ptr<Sample> sample, Reader& reader) {
    if (!sample->timer) return times_.Add(sample->hash, sample->on_host, sample->calls, reader);
    for (Slot& slot : slots_) {
      if (Sample* none = nullptr; slot.compare_exchange_strong(none, sample.get()))
        return static_cast<void>(sample.release());
    }
  }

 private:
  using Slot = std::atomic<Sample*>;

  static constexpr Duration kSampleTime = std::chrono::milliseconds(2);
  static constexpr Duration::rep kLongestGap = 128;
  static constexpr Duration::rep kLongestGapIfUnknown = 16;

  static std::unique_ptr<Sample> Take(Slot& slot) {
    return std::unique_ptr<Sample>(slot.load() != nullptr ? slot.exchange(nullptr) : nullptr);
  }

  /// Adds the times that are known by now, and says whether there is room for another sample.
  bool Collect(Reader& reader) {
    for (Slot& slot : slots_) {
      std::unique_ptr<Sample> sample = Take(slot);
      if (!sample) continue;
      const absl::StatusOr<std::optional<Duration>> read = sample->timer->Read();
      if (const std::optional<Duration> queued = read.value_or(std::nullopt)) {
        const Duration time = std::max({*queued, sample->on_host, Duration(1)});
        latest_.store(time.count(), std::memory_order_relaxed);
        times_.Add(sample->hash, time, sample->calls, reader);
      } else if (read.ok()) {
        Put(std::move(sample), reader);
      }
    }
    return std::ranges::any_of(slots_, [](const Slot& slot) { return slot.load() == nullptr; });
  }

  ColdCallTimes& times_;
  std::atomic<Duration::rep> latest_{kSampleTime.count()};
  std::array<Slot, 16> slots_{};
};

/// Does what a CallTimer does, for a call that queues its work. It is a local variable of that call.
class QueuedCallTimer {
 public:
  /// `start` returns a QueuedTimer, or null.
  QueuedCallTimer(const Clock& clock, QueuedSamples& samples, Reader& reader, std::uint64_t hash,
                  const std::invocable auto& start)
      : clock_(clock), samples_(samples), reader_(reader), sample_(samples.Draw(hash, reader)) {
    if (!sample_) return;
    sample_->timer = start();
    started_ = clock_.Now();
  }
  QueuedCallTimer(const QueuedCallTimer&) = delete;
  QueuedCallTimer& operator=(const QueuedCallTimer&) = delete;
  ~QueuedCallTimer() {
    if (!sample_) return;
    sample_->on_host = clock_.Now() - started_;
    if (sample_->timer) sample_->timer->Stop();
    samples_.Put(std::move(sample_), reader_);
  }

 private:
  const Clock& clock_;
  QueuedSamples& samples_;
  Reader& reader_;
  std::unique_ptr<QueuedSamples::Sample> sample_;
  Duration started_{};
};

}  // namespace hotforge::detail

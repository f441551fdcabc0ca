#pragma once

#include <absl/status/statusor.h>

#include <cstddef>
#include <cstdint>
#include <hotforge/clock.hpp>
#include <hotforge/plan/detail/recorder.hpp>
#include <hotforge/plan/profile.hpp>
#include <hotforge/plan/runner.hpp>
#include <hotforge/stream/stream.hpp>
#include <memory>
#include <utility>

namespace hotforge::plan {

/// Holds a Profiler's settings. Members may be added.
struct ProfilerOptions {
  /// Limits the steps that are kept for the trace. The oldest runs are dropped from it, but still count in the totals.
  std::size_t max_traced_steps = 100'000;
  /// Times the steps on a host stream. Null means the system's steady clock. A device's steps are timed by its events.
  std::shared_ptr<const Clock> clock{};
};

/// Times each step of the plans that run through a Runner while this object exists. Profilers of one Runner must be
/// destroyed in the reverse order of their creation, and only the newest records runs. Use it on the Runner's thread.
template <Stream S>
class Profiler {
  static_assert(HostStream<S> || TimedStream<S>, "hotforge: this kind of stream has no timing events");

 public:
  /// Starts timing the runs that are queued from now on. `runner` must outlive the Profiler.
  explicit Profiler(Runner<S>& runner, const ProfilerOptions& options = {})
      : runner_(runner),
        recorder_(std::make_shared<detail::Recorder<S>>(options.clock ? options.clock : std::make_shared<const Clock>(),
                                                        options.max_traced_steps)),
        outer_(std::exchange(runner.recorder_, recorder_)) {}
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;
  /// Stops the timing, or hands it back to the Runner's previous Profiler. It does not wait for the stream.
  ~Profiler() { runner_.recorder_ = std::move(outer_); }

  /// Waits for the stream, and returns a profile of all the runs so far, or the stream's error.
  [[nodiscard]] absl::StatusOr<Profile> Collect() {
    absl::Status status = runner_.stream().Synchronize();
    if (status.ok()) status = recorder_->Collect();
    if (!status.ok()) return status;
    // A trace shows the track as a thread id. Keep it above every real one, and below 2^31 so that viewers accept it.
    const std::uint64_t track = 1U << 30 | (reinterpret_cast<std::uintptr_t>(&runner_) >> 4 & ((1U << 30) - 1));
    return recorder_->Snapshot(track);
  }

 private:
  Runner<S>& runner_;
  std::shared_ptr<detail::Recorder<S>> recorder_;
  std::shared_ptr<detail::Recorder<S>> outer_;
};

}  // namespace hotforge::plan

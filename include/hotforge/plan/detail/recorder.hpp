#pragma once

#include <absl/status/status.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <hotforge/clock.hpp>
#include <hotforge/plan/detail/body.hpp>
#include <hotforge/plan/profile.hpp>
#include <hotforge/stream/stream.hpp>
#include <memory>
#include <unordered_map>
#include <utility>
#include <vector>

namespace hotforge::plan::detail {

/// Times the steps of one Runner's runs for a Profiler, and keeps totals for each plan and the latest runs in full. It
/// has no lock. On the host, the stream's thread calls `Run`, and the Profiler reads only when the stream is idle. On a
/// device, only the Runner's thread uses it.
template <Stream S>
class Recorder {
 public:
  Recorder(std::shared_ptr<const Clock> clock, std::size_t max_traced_steps)
      : clock_(std::move(clock)), max_traced_steps_(max_traced_steps) {}

  /// Runs or queues `body`, and times each step. A run that returns an error is left out of the profile.
  absl::Status Run(const Body<S>& body, [[maybe_unused]] S* stream, const std::uintptr_t* bases) {
    if constexpr (HostStream<S>) {
      Profile::Run run{body.layout(), {}};
      run.marks.reserve(run.layout->steps.size() + 1);
      const auto mark = [&] { run.marks.push_back(clock_->Now()); };
      absl::Status status = body.Run(nullptr, bases, mark);
      mark();
      if (status.ok()) AddFinishedRun(std::move(run));
      return status;
    } else if constexpr (TimedStream<S>) {
      return RunWithEvents(body, *stream, bases);
    } else {
      return body.Run(stream, bases, [] {});
    }
  }

  /// Adds the runs that the device has finished to the profile, and keeps their events for reuse.
  absl::Status Collect() {
    if constexpr (TimedStream<S>) {
      for (; !pending_.empty() && pending_.front().events.back().Query().value_or(false); pending_.pop_front()) {
        auto& [layout, when, events] = pending_.front();
        // Events give only the time between them, so start the run when it was queued or when the one before it ended,
        // whichever is later.
        Profile::Run run{layout, {std::max(when, latest_.empty() ? when : latest_.back().marks.back())}};
        for (std::size_t i = 1; i < events.size(); ++i) {
          const absl::StatusOr<Duration> time = events[i].Since(events[i - 1]);
          if (!time.ok()) return time.status();
          run.marks.push_back(run.marks.back() + *time);
        }
        AddFinishedRun(std::move(run));
        std::ranges::move(events, std::back_inserter(idle_events_));
      }
    }
    return absl::OkStatus();
  }

  [[nodiscard]] Profile Snapshot(std::uint64_t track) const {
    return {plans_, {latest_.begin(), latest_.end()}, track};
  }

 private:
  /// Holds a device run that has not been added to the profile yet. It has an event before each step and one after the
  /// last, and `when` is the host's time when it was queued.
  struct PendingRun {
    std::shared_ptr<const Layout> layout;
    Duration when;
    std::vector<typename S::Event> events{};
  };

  absl::Status RunWithEvents(const Body<S>& body, S& stream, const std::uintptr_t* bases) {
    if (absl::Status status = Collect(); !status.ok()) return status;
    while (idle_events_.size() <= body.layout()->steps.size()) {
      absl::StatusOr<typename S::Event> event = stream.CreateTimingEvent();
      if (!event.ok()) return event.status();
      idle_events_.push_back(*std::move(event));
    }
    PendingRun run{body.layout(), clock_->Now()};
    absl::Status recorded;
    const auto mark = [&] {
      recorded.Update(stream.Record(run.events.emplace_back(std::move(idle_events_.back()))));
      idle_events_.pop_back();
    };
    absl::Status status = body.Run(&stream, bases, mark);
    mark();
    status.Update(recorded);
    if (status.ok()) pending_.push_back(std::move(run));
    return status;
  }

  void AddFinishedRun(Profile::Run run) {
    const std::vector<Layout::Step>& steps = run.layout->steps;
    const auto [index, is_new] = totals_index_.try_emplace(run.layout.get(), plans_.size());
    if (is_new) plans_.push_back({.layout = run.layout, .steps = std::vector<Duration>(steps.size())});
    Profile::Totals& totals = plans_[index->second];
    ++totals.runs;
    totals.time += run.marks.back() - run.marks.front();
    for (std::size_t i = 0; i < steps.size(); ++i) totals.steps[i] += run.marks[i + steps[i].length] - run.marks[i];
    traced_steps_ += latest_.emplace_back(std::move(run)).marks.size();
    for (; traced_steps_ > max_traced_steps_ && latest_.size() > 1; latest_.pop_front()) {
      traced_steps_ -= latest_.front().marks.size();
    }
  }

  std::shared_ptr<const Clock> clock_;
  std::size_t max_traced_steps_;
  std::vector<Profile::Totals> plans_;
  std::unordered_map<const Layout*, std::size_t> totals_index_;  // Each plan's index in `plans_`.
  std::deque<Profile::Run> latest_;
  std::size_t traced_steps_ = 0;
  std::deque<PendingRun> pending_;
  std::vector<typename S::Event> idle_events_;
};

}  // namespace hotforge::plan::detail

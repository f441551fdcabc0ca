#pragma once

#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <hotforge/detail/base/trace_format.hpp>
#include <hotforge/detail/host/mutex.hpp>
#include <hotforge/observer.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace hotforge {

/// Observes a cache, and keeps its latest builds, failures and evictions as a Chrome trace. Perfetto shows that as a
/// timeline with a track for each thread. Any thread may use it.
class TraceRecorder : public Observer {
 public:
  /// Makes a recorder that keeps at most `max_events` events, and drops the oldest first.
  explicit TraceRecorder(std::size_t max_events = 100'000) : max_events_(max_events) {}

  void OnBuild(const BuildEvent& event) override {
    Add(event.spec, event.from_store ? "load" : "compile", detail::TraceSpan(event.started, event.time),
        R"("why":)" + detail::Quoted(event.why));
  }

  void OnFailure(const FailureEvent& event) override {
    constexpr std::size_t kLongestMessage = 1000;
    Add(event.spec, "failure", detail::TraceSpan(event.started, event.time),
        R"("error":)" + detail::Quoted(std::string(event.status.message().substr(0, kLongestMessage))));
  }

  void OnEviction(const EvictionEvent& event) override {
    Add(event.spec, "eviction", detail::TraceInstant(event.when), R"("bytes":)" + std::to_string(event.bytes));
  }

 private:
  friend std::string FormatTrace(const TraceRecorder& recorder);

  void Add(const Specialization& spec, std::string_view category, const std::string& timing,
           const std::string& details) {
    std::string event = detail::TraceEvent(spec.name(), category, timing, static_cast<std::uint64_t>(gettid()),
                                           R"("specialization":)" + detail::Quoted(spec.ToString()) + ',' + details);
    const detail::Locked lock(mutex_);
    events_.push_back(std::move(event));
    if (events_.size() > max_events_) events_.pop_front();
  }

  const std::size_t max_events_;
  mutable detail::Mutex mutex_;
  std::deque<std::string> events_ ABSL_GUARDED_BY(mutex_);
};

/// Returns the recorded events as the JSON of a Chrome trace.
inline std::string FormatTrace(const TraceRecorder& recorder) {
  const detail::Locked lock(recorder.mutex_);
  return detail::TraceJson(recorder.events_);
}

}  // namespace hotforge

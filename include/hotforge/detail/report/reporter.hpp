#pragma once

#include <absl/status/status.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <hotforge/detail/base/fail.hpp>
#include <hotforge/detail/base/text.hpp>
#include <hotforge/detail/host/mutex.hpp>
#include <hotforge/detail/report/build_history.hpp>
#include <hotforge/detail/report/explain_widening.hpp>
#include <hotforge/detail/report/program_reports.hpp>
#include <hotforge/observer.hpp>
#include <hotforge/options.hpp>
#include <string>
#include <string_view>

namespace hotforge::detail {

/// Tells a cache's observer and warning callback what happened, and drops any exception that they throw. It is
/// thread-safe. It runs user code, so callers must hold no lock.
class Reporter {
 public:
  explicit Reporter(const Options& options) : options_(options) {}

  void Built(ProgramReports& program, BuildEvent event, std::size_t bytes, const std::string& warning) {
    if (!warning.empty()) WarnOnce(program, "from the backend", event.spec.ToString() + ": " + warning);
    if (bytes > options_.max_bytes) {
      WarnOnce(program, "too large",
               event.spec.ToString() + " takes " + std::to_string(bytes) +
                   " bytes, so it cannot be kept and is built for each use; raise max_bytes");
    }
    if (!options_.observer) return;
    std::string why = event.spec.is_widened() ? ExplainWidening(event.spec, event.from_store)
                                              : Explain(program, BuildHistory::OutlineOf(event.spec));
    if (!why.empty()) why = Escaped(event.spec.name()) + ": " + why;
    event.why = why;
    Tell(&Observer::OnBuild, event);
  }

  /// `cause` is the compiler's message alone, so that many signatures with one cause make one line.
  void Failed(ProgramReports& program, const FailureEvent& event, std::string_view cause, bool has_fallback,
              bool drops_out) {
    if (drops_out) {
      WarnOnce(program, cause, MessageOf(event.status) + "; other Tuned values are used instead");
      Tried({event.spec, event.status});
    } else if (KeyAccess::ProfileOf(event.spec) != nullptr) {
      if (!absl::IsCancelled(event.status))
        WarnOnce(program, cause, MessageOf(event.status) + "; its first code goes on running");
    } else if (event.spec.is_widened()) {
      WarnOnce(program, cause, MessageOf(event.status) + "; each signature needs exact code instead");
    } else if (has_fallback && !absl::IsCancelled(event.status)) {
      WarnOnce(program, cause, MessageOf(event.status) + "; the fallback runs instead");
    }
    Tell(&Observer::OnFailure, event);
  }

  void CannotBuild(ProgramReports& program, const absl::Status& error) {
    WarnOnce(program, "cannot build", MessageOf(error) + "; the fallback runs instead");
  }

  void ConstantWritten(ProgramReports& program, const std::string& name, const std::string& member) {
    WarnOnce(program, member,
             name + ": " + member +
                 " is listed as constant, but changed or was freed during a call; that signature's "
                 "code now checks each constant before it is used; leave the member out of HotforgeConstants");
  }

  void BoundConstantChanged(ProgramReports& program, const std::string& name) {
    WarnOnce(program, "bound constant",
             name +
                 ": a constant changed after Bind, so recent calls may have used its old contents; that handle now "
                 "looks its code up at each call; call Bind again after each change");
  }

  void CostlyLookups(ProgramReports& program, const std::string& name) {
    WarnOnce(program, "costly lookups",
             name +
                 ": comparing its constants takes longer than compiled code saves, so calls run the function itself; "
                 "mark the object Stable, which is found by its address, or call through Bind");
  }

  void GuardFailed(const GuardFailureEvent& event) { Tell(&Observer::OnGuardFailure, event); }

  void Tried(const TrialEvent& event) { Tell(&Observer::OnTrial, event); }
  void Evicted(const EvictionEvent& event) { Tell(&Observer::OnEviction, event); }

  /// Warns once for each status code, since a store that is down fails in the same way for every key.
  void StoreFailed(const StoreErrorEvent& event) {
    const std::uint64_t kind = std::uint64_t{1} << (static_cast<unsigned>(event.status.code()) % 64);
    if ((store_error_kinds_.fetch_or(kind) & kind) == 0) Warn(MessageOf(event.status) + "; calls go on without it");
    Tell(&Observer::OnStoreError, event);
  }

  void WentMegamorphic(const std::string& name, std::uint64_t compiles) {
    Warn(name + " is megamorphic: " + std::to_string(compiles) +
         " compiles brought few hits, so new signatures run the fallback; mark fewer arguments, or pad shapes to a "
         "few sizes");
  }

  void Slow(const Specialization& spec, Duration elapsed) {
    const std::uint64_t occasion = slow_compiles_.fetch_add(1) + 1;
    if (!std::has_single_bit(occasion)) return;
    Warn(spec.ToString() + " has been compiling for " + absl::FormatDuration(absl::FromChrono(elapsed)) +
         " (slow compile " + std::to_string(occasion) + "); a smaller constant or a lower optimization level may help");
    Tell(&Observer::OnSlowCompile, SlowCompileEvent{spec, elapsed, occasion});
  }

  Mutex& mutex() ABSL_LOCK_RETURNED(mutex_) { return mutex_; }

 private:
  static constexpr std::size_t kMostWarningsPerProgram = 16;
  static constexpr std::size_t kLongestLine = 2000;

  static std::string MessageOf(const absl::Status& status) {
    return std::string(status.message().substr(0, kLongestLine));
  }

  template <std::invocable Callback>
  static void IgnoringExceptions(const Callback& callback) {
    Guarded([&] {
      callback();
      return absl::OkStatus();
    }).IgnoreError();
  }

  template <class Event>
  void Tell(void (Observer::*handler)(const Event&), const Event& event) const {
    if (options_.observer) IgnoringExceptions([&] { (options_.observer.get()->*handler)(event); });
  }

  void Warn(std::string_view line) const {
    if (options_.warn) IgnoringExceptions([&] { options_.warn(Escaped(line)); });
  }

  void WarnOnce(ProgramReports& program, std::string_view topic, std::string line) {
    {
      const Locked lock(mutex_);
      const std::size_t digest = std::hash<std::string_view>{}(topic);
      std::vector<std::size_t>& seen = program.warned_topics;
      if (seen.size() == kMostWarningsPerProgram || std::find(seen.begin(), seen.end(), digest) != seen.end()) return;
      seen.push_back(digest);
      if (seen.size() == kMostWarningsPerProgram) line += " (no more warnings follow for this program)";
    }
    Warn(line);
  }

  std::string Explain(ProgramReports& program, BuildHistory::Outline outline) {
    const Locked lock(mutex_);
    if (!program.history) program.history = std::make_shared<BuildHistory>();
    return program.history->Add(std::move(outline));
  }

  const Options& options_;
  std::atomic<std::uint64_t> slow_compiles_{0};
  std::atomic<std::uint64_t> store_error_kinds_{0};
  Mutex mutex_;  // It guards every ProgramReports of the cache.
};

}  // namespace hotforge::detail

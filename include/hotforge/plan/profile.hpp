#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <hotforge/clock.hpp>
#include <hotforge/detail/base/text_table.hpp>
#include <hotforge/detail/base/trace_format.hpp>
#include <hotforge/plan/detail/lists.hpp>
#include <hotforge/plan/format.hpp>
#include <hotforge/plan/layout.hpp>
#include <memory>
#include <string>
#include <vector>

namespace hotforge::plan {

/// Holds the times that a Profiler recorded. It is a plain value, and members may be added.
struct Profile {
  /// Sums the times of all the runs of one plan.
  struct Totals {
    std::shared_ptr<const Layout> layout;  ///< Describes the plan, and stays valid after the plan is gone.
    std::uint64_t runs = 0;                ///< Counts the runs that were timed.
    Duration time{};                       ///< This is the sum of their times.
    /// Has the total time of each of `Layout::steps`. A sequence's time includes that of the steps in it.
    std::vector<Duration> steps{};
  };

  /// Holds the times of one run.
  struct Run {
    std::shared_ptr<const Layout> layout;  ///< Describes the plan that ran.
    std::vector<Duration> marks;           ///< Has the moment when each step began, and then when the last ended.
  };

  std::vector<Totals> plans;  ///< Has an item for each plan, in the order of their first runs.
  std::vector<Run> latest;    ///< Has the runs that fit in `ProfilerOptions::max_traced_steps`, oldest first.
  std::uint64_t track = 0;    ///< Tells one Runner's runs from another's in a trace.
};

/// Prints a table for each plan, with the steps that took the most time first.
inline std::string FormatTable(const Profile& profile) {
  using hotforge::detail::FixedPoint;
  using hotforge::detail::Microseconds;
  std::string text;
  for (const auto& [layout, runs, time, steps] : profile.plans) {
    const auto each = static_cast<Duration::rep>(std::max<std::uint64_t>(runs, 1));
    detail::List order = detail::NumbersBelow(steps.size());
    detail::SortBy(order, [&times = steps](std::size_t i) { return -times[i]; });
    hotforge::detail::TextTable table({"share", "us a run", "step", "kind", "label"});
    for (const std::size_t i : order) {
      const double share =
          static_cast<double>(steps[i].count()) / static_cast<double>(std::max(time, Duration(1)).count());
      table.Add({FixedPoint(static_cast<std::uint64_t>(2000 * share + 1) / 2, 1) + '%', Microseconds(steps[i] / each),
                 std::to_string(i), detail::NameOf(layout->steps[i].kind), layout->steps[i].label});
    }
    text.append(text.empty() ? "" : "\n").append(layout->name + ": " + std::to_string(runs));
    text.append(runs == 1 ? " run, " : " runs, ").append(Microseconds(time / each) + " us each\n" + table.ToString());
  }
  return text;
}

/// Prints the latest runs as a Chrome trace, for Perfetto, on the same time axis as a `TraceRecorder`'s.
inline std::string FormatTrace(const Profile& profile) {
  using hotforge::detail::TraceEvent;
  using hotforge::detail::TraceSpan;
  std::vector<std::string> events;
  for (const auto& [layout, marks] : profile.latest) {
    events.push_back(
        TraceEvent(layout->name, "plan", TraceSpan(marks.front(), marks.back() - marks.front()), profile.track, ""));
    for (std::size_t i = 0; i < layout->steps.size(); ++i) {
      const Layout::Step& step = layout->steps[i];
      events.push_back(TraceEvent(step.label, detail::NameOf(step.kind),
                                  TraceSpan(marks[i], marks[i + step.length] - marks[i]), profile.track,
                                  std::string(R"("step":)").append(std::to_string(i))));
    }
  }
  return hotforge::detail::TraceJson(events);
}

}  // namespace hotforge::plan

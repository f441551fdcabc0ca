#pragma once

#include <chrono>
#include <cstdint>
#include <hotforge/detail/base/text.hpp>
#include <hotforge/stats.hpp>
#include <map>
#include <span>
#include <string>
#include <string_view>

namespace hotforge {
namespace detail {

/// Makes `name` a valid label value. The format escapes only backslashes, quotes and newlines.
inline std::string PrometheusLabel(std::string_view name) {
  std::string label;
  for (const char c : ValidUtf8(name)) {
    if (c == '\\' || c == '"' || c == '\n') label += '\\';
    label += c == '\n' ? 'n' : c;
  }
  return label;
}

}  // namespace detail

/// Prints the result of `cache.StatsByProgram()` in Prometheus's text format. Programs with the same name are added up,
/// since a series may appear only once. So are those that are gone, since a counter must not fall.
inline std::string FormatPrometheus(std::span<const ProgramStats> programs) {
  std::map<std::string, Stats> by_label;
  for (const ProgramStats& row : programs) (by_label[detail::PrometheusLabel(row.name)] += row.stats) += row.dropped;

  std::string text;
  const auto metric = [&](const std::string& suffix, std::string_view help, const auto& value_of) {
    const std::string name = "hotforge_" + suffix;
    text.append("# HELP " + name + ' ').append(help);
    text.append("\n# TYPE " + name).append(name.ends_with("_total") ? " counter\n" : " gauge\n");
    for (const auto& [label, stats] : by_label) {
      text.append(name).append("{program=\"").append(label).append("\"} ").append(value_of(stats)) += '\n';
    }
  };
  const auto count = [](std::uint64_t Stats::* member) {
    return [member](const Stats& stats) { return std::to_string(stats.*member); };
  };
  const auto seconds = [](Duration Stats::* member) {
    return [member](const Stats& stats) {
      const auto size = static_cast<std::uint64_t>(std::chrono::abs(stats.*member).count());
      return std::string(stats.*member < Duration() ? "-" : "").append(detail::FixedPoint(size, 9));
    };
  };
  metric("hits_total", "Calls that found their code ready.", count(&Stats::hits));
  metric("widened_hits_total", "Hits that a widened variant served.", count(&Stats::widened_hits));
  metric("fallbacks_total", "Calls that ran the fallback.", count(&Stats::fallbacks));
  metric("exits_total", "Guards that failed in compiled code.", count(&Stats::exits));
  metric("compiles_total", "Successful runs of the compiler.", count(&Stats::compiles));
  metric("store_hits_total", "Builds that a store answered.", count(&Stats::store_hits));
  metric("store_errors_total", "Store operations that failed.", count(&Stats::store_errors));
  metric("failures_total", "Builds that failed.", count(&Stats::failures));
  metric("evictions_total", "Entries that a budget removed.", count(&Stats::evictions));
  metric("entries", "Ready entries.", count(&Stats::entries));
  metric("resident_bytes", "Code and keys of ready entries.", count(&Stats::bytes));
  metric("compile_seconds_total", "Time spent in the compiler.", seconds(&Stats::compile_time));
  metric("spent_seconds_total", "Time spent on builds of every kind.", seconds(&Stats::time_spent));
  metric("saved_seconds", "Estimated time that hits saved over the fallback.", seconds(&Stats::time_saved));
  metric("megamorphic", "1 while new signatures are declined.",
         [](const Stats& stats) { return stats.megamorphic ? "1" : "0"; });
  return text;
}

}  // namespace hotforge

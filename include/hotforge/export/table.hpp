#pragma once

#include <chrono>
#include <hotforge/detail/base/text_table.hpp>
#include <hotforge/stats.hpp>
#include <span>
#include <string>

namespace hotforge {

/// Prints the result of `cache.StatsByProgram()` for people to read, with a row for each program. If there are several,
/// the last row is their sum.
inline std::string FormatTable(std::span<const ProgramStats> programs) {
  detail::TextTable table({"hits", "widened", "fallbacks", "compiles", "store hits", "failures", "evictions", "entries",
                           "bytes", "compile ms", "program"});
  const auto add = [&table](const std::string& name, const Stats& stats) {
    using std::to_string;
    table.Add({to_string(stats.hits), to_string(stats.widened_hits), to_string(stats.fallbacks),
               to_string(stats.compiles), to_string(stats.store_hits), to_string(stats.failures),
               to_string(stats.evictions), to_string(stats.entries), to_string(stats.bytes),
               to_string(std::chrono::round<std::chrono::milliseconds>(stats.compile_time).count()), name});
  };
  Stats sum;
  for (const auto& [name, stats, dropped] : programs) {
    add(name + (stats.megamorphic ? " (megamorphic)" : ""), stats);
    sum += stats;
  }
  if (programs.size() > 1) add("(all)", sum);
  return table.ToString();
}

}  // namespace hotforge

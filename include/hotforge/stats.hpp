#pragma once

#include <cstdint>
#include <hotforge/clock.hpp>
#include <string>

namespace hotforge {

/// Counts for a cache or one program. They are exact once threads are quiet. Members may be added.
struct Stats {
  std::uint64_t hits = 0;          ///< Calls that found their code ready.
  std::uint64_t widened_hits = 0;  ///< Those of them that a widened variant served.
  std::uint64_t fallbacks = 0;     ///< Calls that ran the fallback.
  std::uint64_t compiles = 0;      ///< Successful runs of the compiler.
  std::uint64_t store_hits = 0;    ///< Builds that a store answered.
  std::uint64_t store_errors = 0;  ///< Store operations that failed, and stored records that could not be used.
  std::uint64_t failures = 0;      ///< Builds that failed.
  std::uint64_t evictions = 0;     ///< Entries that a budget removed; `Clear` adds none.
  std::uint64_t entries = 0;       ///< Ready entries in the table.
  std::uint64_t bytes = 0;         ///< Their code and keys.
  Duration compile_time{};         ///< Spent in the compiler, failed runs included.
  bool megamorphic = false;        ///< Whether the guard is declining new signatures; for a cache, of any program.
  /// An estimate of how much sooner hits ended than the fallback would have. It grows only under a policy that times
  /// the fallback, as `BreakEven` does, and slower code lowers it.
  Duration time_saved{};
  Duration time_spent{};  ///< On builds: `compile_time`, and the time of those that a store answered.

  Stats& operator+=(const Stats& other) {
    hits += other.hits;
    widened_hits += other.widened_hits;
    fallbacks += other.fallbacks;
    compiles += other.compiles;
    store_hits += other.store_hits;
    store_errors += other.store_errors;
    failures += other.failures;
    evictions += other.evictions;
    entries += other.entries;
    bytes += other.bytes;
    compile_time += other.compile_time;
    megamorphic = megamorphic || other.megamorphic;
    time_saved += other.time_saved;
    time_spent += other.time_spent;
    return *this;
  }

  bool operator==(const Stats&) const = default;
};

struct ProgramStats {
  std::string name;
  Stats stats;
};

}  // namespace hotforge

#pragma once

#include <cstdint>
#include <hotforge/clock.hpp>
#include <string>

namespace hotforge {

/// Counts what a cache, or one program, has done. It is a snapshot, and is exact only if no thread was calling when it
/// was taken. Members may be added.
struct Stats {
  std::uint64_t hits = 0;          ///< Counts the calls that found their code ready.
  std::uint64_t widened_hits = 0;  ///< Counts those hits that a widened variant served.
  std::uint64_t fallbacks = 0;     ///< Counts the calls that ran the fallback.
  std::uint64_t compiles = 0;      ///< Counts the successful runs of the compiler.
  std::uint64_t store_hits = 0;    ///< Counts the builds that a store answered.
  std::uint64_t store_errors = 0;  ///< Counts failed store operations, and stored records that could not be used.
  std::uint64_t failures = 0;      ///< Counts the builds that failed.
  std::uint64_t evictions = 0;     ///< Counts the entries that a budget removed. `Cache::Clear` adds none.
  std::uint64_t entries = 0;       ///< This is the number of entries that are ready now.
  std::uint64_t bytes = 0;         ///< This is the size of those entries' code and keys.
  Duration compile_time{};         ///< This is the time spent in the compiler, including failed runs.
  /// This is true while the policy `Megamorphic` is declining new signatures. For a cache, it is true if that holds for
  /// any program.
  bool megamorphic = false;
  /// Estimates how much sooner hits ended than the fallback would have. It grows only under a policy that times the
  /// fallback, as `BreakEven` does, and slower code lowers it.
  Duration time_saved{};
  Duration time_spent{};  ///< This is `compile_time` plus the time of the builds that a store answered.
  /// Counts the times that a guard failed in compiled code, so that the rest of the call ran unspecialized.
  std::uint64_t exits = 0;

  /// Adds another's counts and times to these. The sum is megamorphic if either is.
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
    exits += other.exits;
    return *this;
  }

  bool operator==(const Stats&) const = default;
};

/// Holds one row of the result of `Cache::StatsByProgram`. It is a plain value.
struct ProgramStats {
  std::string name;  ///< This is the name that `Cache::Define` was given. Several programs may share one.
  Stats stats;       ///< Holds the counts of that program alone.
  /// Sums the counts of the programs of this name that are gone, so that an exporter's counters never fall. Only the
  /// first row of each name has it.
  Stats dropped{};
};

}  // namespace hotforge

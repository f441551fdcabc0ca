#pragma once

#include <atomic>
#include <hotforge/cpu/jit.hpp>

// These hold what the C functions of <hotforge/loop.h> and the environment have said. They are thread-safe.
namespace hotforge::cpu::detail {

/// Counts what all of the process's interpreters have done. The first three are estimated from samples.
struct LoopCounts {
  std::atomic<std::uint64_t> stays{0};
  std::atomic<std::uint64_t> steps{0};
  std::atomic<std::uint64_t> exits{0};
  std::atomic<std::uint64_t> recorded_steps{0};
  std::atomic<std::uint64_t> dropped_entries{0};
};

extern LoopCounts loop_counts;
extern std::atomic<bool> loops_are_enabled;

/// Reads the environment, unless that has been done.
void PrepareSettings();

/// Says whether stored code may be waiting, so that the cache is worth asking early.
bool MayHaveStore();

/// Returns the cache of every `Jit`, and makes it with these settings if there is none. It may return null.
JitCache* CacheForLoops();

}  // namespace hotforge::cpu::detail

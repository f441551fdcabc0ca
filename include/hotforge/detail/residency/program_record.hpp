#pragma once

#include <atomic>
#include <cstdint>
#include <hotforge/detail/host/unload_guard.hpp>
#include <hotforge/detail/lookup/entry_index.hpp>
#include <hotforge/detail/profile/program_profile.hpp>
#include <hotforge/stats.hpp>
#include <memory>

namespace hotforge::detail {

/// The part of a program that the Catalog works with: its entries, and its counts. Builds see it as a
/// BuildableProgram, and calls as a ProgramState; each of those adds members to the one before.
struct ProgramRecord : std::enable_shared_from_this<ProgramRecord> {
  explicit ProgramRecord(bool readers_need_fence) : index(readers_need_fence) {}

  // It is taken when the program is dropped, on the shared object that defined it, since other threads may still be
  // building or destroying its entries. It comes first, so that it is released last.
  UnloadGuard::Hold unload_hold;

  // Calls use these without a lock.
  EntryIndex index;
  ProgramProfile profile;
  std::shared_ptr<ExitWatcher> watcher;

  // These are changed under the cache's lock.
  std::uint64_t id = 0;
  std::uint64_t hits_at_last_build = 0;
  std::atomic<bool> dropped{false};  // The user's last copy of the Program is gone.
  Stats totals;                      // It lacks what the Readers count.
};

}  // namespace hotforge::detail

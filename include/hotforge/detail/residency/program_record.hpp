#pragma once

#include <cstdint>
#include <hotforge/detail/lookup/entry_index.hpp>
#include <hotforge/detail/profile/program_profile.hpp>
#include <hotforge/stats.hpp>
#include <memory>

namespace hotforge::detail {

/// The part of a program that the Catalog works with: its entries, and its counts. Builds see it as a
/// BuildableProgram, and calls as a ProgramState; each of those adds members to the one before.
struct ProgramRecord : std::enable_shared_from_this<ProgramRecord> {
  explicit ProgramRecord(bool readers_need_fence) : index(readers_need_fence) {}

  // Calls use these without a lock.
  EntryIndex index;
  ProgramProfile profile;

  // These are used under the cache's lock.
  std::uint64_t id = 0;
  bool dropped = false;  // The user's last copy of the Program is gone.
  Stats totals;          // It lacks what the Readers count.
};

}  // namespace hotforge::detail

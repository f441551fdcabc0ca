#pragma once

#include <algorithm>
#include <bit>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <hotforge/detail/lookup/reclaim.hpp>
#include <hotforge/detail/residency/eviction_set.hpp>
#include <hotforge/detail/residency/garbage.hpp>
#include <hotforge/detail/residency/program_record.hpp>
#include <hotforge/options.hpp>
#include <hotforge/stats.hpp>
#include <map>
#include <memory>
#include <vector>

namespace hotforge::detail {

/// Owns a cache's programs and their finished entries, and keeps those within the cache's budgets. It is used under
/// the cache's lock. It never destroys an entry itself, but hands it to the caller as Garbage.
class Catalog {
 public:
  explicit Catalog(const Options& options) : options_(options) {}

  /// Returns the living programs by id, which is the order of their definition.
  [[nodiscard]] const std::map<std::uint64_t, std::shared_ptr<ProgramRecord>>& programs() const { return programs_; }

  /// Returns the sum of the counts of programs that have been dropped.
  [[nodiscard]] const Stats& dropped_totals() const { return dropped_totals_; }

  static Stats StatsOf(const ProgramRecord& program) {
    Stats stats = program.totals;
    if (program.watcher) stats.exits = program.watcher->exits.load(std::memory_order_relaxed);
    for (const auto& reader : program.index.readers.all()) {
      const std::uint64_t hits = reader->hits.load(std::memory_order_relaxed);
      stats.hits += hits;
      stats.time_saved += reader->TimeSaved(hits, reader->saving_per_hit.load(std::memory_order_relaxed));
      stats.widened_hits += reader->widened_hits.load(std::memory_order_relaxed);
      stats.fallbacks += reader->fallbacks.load(std::memory_order_relaxed);
    }
    return stats;
  }

  /// Adds to a program's counts, and returns its new totals. A build can end after its program was dropped.
  Stats Count(ProgramRecord& program, const Stats& more) {
    if (program.dropped) dropped_totals_ += more;
    return program.totals += more;
  }

  void AddProgram(const std::shared_ptr<ProgramRecord>& program) {
    program->id = ++last_id_;
    programs_.emplace(program->id, program);
  }

  Stats DropProgram(ProgramRecord& program, Garbage& garbage) {
    Clear(program, garbage);
    const Stats last = StatsOf(program);
    dropped_totals_ += last;
    program.dropped = true;
    programs_.erase(program.id);
    return last;
  }

  /// Removes all of a program's entries, apart from those that are being built.
  void Clear(ProgramRecord& program, Garbage& garbage) {
    for (const Table* table : {&program.index.exact, &program.index.widened}) {
      for (EntryBase* entry : table->Entries()) {
        if (entry->state() != EntryState::kPending) Retire(*entry);
      }
    }
    Reclaim(program, garbage);
  }

  /// Removes one entry, in whichever state it is.
  void Remove(EntryBase& entry, Garbage& garbage) {
    Retire(entry);
    Reclaim(*entry.program, garbage);
  }

  /// Moves to `garbage` the program's removed entries that no call is using.
  static void Reclaim(ProgramRecord& program, Garbage& garbage) {
    garbage.programs.push_back(program.shared_from_this());
    detail::Reclaim(program.index, garbage.entries);
  }

  /// Allocates ahead, so that `AddAndEvict` cannot fail before the entry has an owner.
  void Reserve() {
    ready_.Reserve();
    failed_.reserve(std::bit_ceil(failed_.size() + 1));
  }

  /// Takes ownership of an entry that has just become ready or failed, and evicts others until the budgets hold.
  void AddAndEvict(const std::shared_ptr<EntryBase>& entry, Garbage& garbage) {
    assert(entry->state() != EntryState::kPending);
    ProgramRecord& program = *entry->program;
    // The signature's cold time has paid for this build, whatever came of it.
    program.profile.cold_times.Remove(entry->hash);
    if (program.dropped) {
      program.index.TableOf(*entry).Remove(*entry);  // With no Program left, no call can be using it.
    } else if (entry->state() == EntryState::kFailed) {
      AddFailed(entry, garbage);
    } else {
      AddReady(entry, garbage);
    }
    // Reclaiming takes a system call, so it is done once for each program, after all of its entries have been retired.
    for (const auto& owner : garbage.programs) detail::Reclaim(owner->index, garbage.entries);
  }

 private:
  static constexpr std::size_t kMostFailureBytes = std::size_t{64} << 20;

  void AddFailed(const std::shared_ptr<EntryBase>& entry, Garbage& garbage) {
    failed_.push_back(entry);
    failed_bytes_ += entry->KeyBytes();
    while (failed_.size() > options_.max_failures || (failed_bytes_ > kMostFailureBytes && failed_.size() > 1)) {
      RetireAndListProgram(*failed_.front(), garbage);
    }
  }

  void AddReady(const std::shared_ptr<EntryBase>& entry, Garbage& garbage) {
    ProgramRecord& program = *entry->program;
    const std::uint64_t requests = std::max<std::uint64_t>(program.profile.requests.Remove(entry->hash), 1);
    ready_.Add(entry, static_cast<std::uint32_t>(requests));
    ++program.totals.entries;
    program.totals.bytes += entry->bytes;
    while (ready_.size() > options_.max_entries || ready_.bytes() > options_.max_bytes) {
      // An entry that can never fit goes at once, so that it does not push out the others first.
      EntryBase& victim = entry->bytes > options_.max_bytes ? *entry : ready_.ChooseVictim(*entry);
      ++victim.program->totals.evictions;
      RetireAndListProgram(victim, garbage);
      garbage.evicted.push_back(victim.shared_from_this());
    }
  }

  /// The caller reclaims each program in `garbage` afterwards.
  void RetireAndListProgram(EntryBase& entry, Garbage& garbage) {
    const std::shared_ptr<ProgramRecord> program = entry.program->shared_from_this();
    if (std::ranges::find(garbage.programs, program) == garbage.programs.end()) garbage.programs.push_back(program);
    Retire(entry);
  }

  /// Takes the entry out of its table and the budgets. It stays alive until it is reclaimed.
  void Retire(EntryBase& entry) {
    ProgramRecord& program = *entry.program;
    program.index.Retire(entry);
    if (entry.state() == EntryState::kReady) {
      ready_.Remove(entry);
      --program.totals.entries;
      program.totals.bytes -= entry.bytes;
    } else if (entry.state() == EntryState::kFailed) {
      failed_.erase(std::find(failed_.begin(), failed_.end(), entry.shared_from_this()));
      failed_bytes_ -= entry.KeyBytes();
    }
  }

  const Options& options_;
  std::map<std::uint64_t, std::shared_ptr<ProgramRecord>> programs_;
  std::uint64_t last_id_ = 0;
  Stats dropped_totals_;
  EvictionSet ready_;
  std::vector<std::shared_ptr<EntryBase>> failed_;  // The oldest comes first.
  std::size_t failed_bytes_ = 0;
};

}  // namespace hotforge::detail

#pragma once

#include <deque>
#include <hotforge/cpu/jit.hpp>
#include <hotforge/detail/host/mutex.hpp>

#include "allowance.hpp"
#include "entry_table.hpp"
#include "guest_profile.hpp"
#include "recorder.hpp"
#include "region.hpp"
#include "stored_regions.hpp"

namespace hotforge::cpu::detail {

/// Takes one marked interpreter from its gates to compiled code; see loop_records.hpp and region_profile.hpp. The
/// stepper and each region are keys of one program in the `Jit`s' cache, which builds, stores and unloads them.
///
/// A *tick* comes about each 100 microseconds while the guest jumps outside compiled code, or enters and leaves that.
/// So ticks measure the time that a region could save, and they drive all that happens:
///
/// 1. That time is reported to the cache, until its policy has had the stepper built.
/// 2. For a while, some ticks and exits run a *window* of guest instructions in the stepper, which records them.
/// 3. The hot sites become a region. Time is reported for that, until it has been built and its entries are listed.
/// 4. After a rest, which doubles each time, it goes on at 2. A guest that stays in compiled code makes no ticks.
///
/// It is thread-safe. No lock is held while guest code runs or the cache is called.
class Interpreter {
 public:
  explicit Interpreter(const LoopRecord& record);
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;
  ~Interpreter();

  /// Returns the stop at which the host goes on, which is the marker itself if nothing has run.
  int Enter(Place place, void* frame, Gates::Stripe& stripe);
  void Note(const Step& step) noexcept;

 private:
  using Prototype = int(Const<std::uint32_t>, LoopCall*);
  using LoopProgram = Program<Backend, Prototype>;

  /// What the interpreter has once its stepper is loaded. It never changes.
  struct Stepper {
    LoopProgram::Lease lease;
    std::uint32_t layout;
    std::optional<StoredRegions> stored{};
  };

  /// All that ticks change.
  struct State {
    std::uint64_t ticks = 0;
    std::uint64_t reported_at = 0;  // The time of the ticks up to this one has been reported.
    std::uint64_t listed_at = 0;    // The latest region was listed at this tick.
    std::uint64_t records_from = 0;
    std::uint64_t rest = 0;
    GuestProfile profile;
    std::shared_ptr<Region> wanted;
    std::deque<std::shared_ptr<Region>> listed;  // The newest is first.
    std::vector<std::shared_ptr<Region>> stored;
  };

  static int Resume(Stay& stay, Region& region);

  int Tick(Place place, void* frame);
  /// Returns the length of the window to record now, or 0.
  std::int32_t Advance(Place place);
  const LoopProgram* Define();
  std::shared_ptr<const LoopPart> PartFor(std::uint32_t key);
  void Obtain(const LoopProgram& program, std::uint32_t key, std::uint64_t ticks);
  void SetStepper(const LoopProgram& program, LoopProgram::Lease lease);
  std::int32_t AdvanceRecording() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void TryStoredRegions(Place place) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Want(std::shared_ptr<Region> region) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void ListEntries(const Region& region) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Settle(const EntryTable::Entry& entry, const Stay& stay, std::int64_t weight);
  int Record(Stay& stay, std::int32_t steps, std::optional<Place> current);
  int RunStepper(Stay& stay) const;

  const LoopRecord& record_;
  EntryTable entries_;
  std::atomic<const LoopProgram*> program_{nullptr};
  std::atomic<const Stepper*> stepper_{nullptr};
  Allowance exits_to_record_;
  hotforge::detail::Mutex& mutex_;
  State state_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace hotforge::cpu::detail

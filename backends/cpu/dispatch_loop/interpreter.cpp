#include "interpreter.hpp"

#include <hotforge/detail/build/identity.hpp>
#include <hotforge/detail/host/fork_safe_mutex.hpp>

#include "settings.hpp"
#include "stack_room.hpp"

namespace hotforge::cpu::detail {
namespace {

using hotforge::detail::Locked;
using hotforge::detail::ProgramAccess;

constexpr std::uint32_t kKeyOfStepper = 0;
constexpr std::size_t kMostListedRegions = 64;

constexpr Duration kTimeOfATick = std::chrono::microseconds(100);
// These are in ticks. A run that ends before the first two pays for no cache.
constexpr std::uint64_t kBeforeAskingAStore = 8;
constexpr std::uint64_t kBeforeAskingACompiler = 1024;
constexpr std::uint64_t kTicksOfTryingStored = 32;
constexpr std::uint64_t kTicksOfRecording = 256;
constexpr std::uint64_t kBetweenWindows = 2;
constexpr std::uint64_t kFirstRest = 128;
constexpr std::uint64_t kLongestRest = 16'384;

// These are in guest instructions. A cost is how many must run compiled to make up for it.
constexpr std::int32_t kStepsOfAWindow = 256;
constexpr std::int32_t kStepsAfterAnExit = 16;
constexpr std::int32_t kCostOfAStay = 12;
constexpr std::int32_t kCostOfARestart = 24;
constexpr std::int32_t kCostOfAnExit = 64;
constexpr std::int32_t kCostOfNoCode = INT32_MAX / 2;
constexpr std::uint64_t kStepsOfALongStay = 1024;

constexpr std::int32_t kExitsToRecord = 512;
constexpr std::int32_t kShortStaysInASample = 17;

/// Runs some of the runtime's own work, unseen by the guest. Without memory for it, the work is skipped.
template <std::invocable Work>
void Unseen(const Work& work) {
  const hotforge::detail::KeptCallerState kept;
  const hotforge::detail::DeferCancellation defer;
  hotforge::detail::Guarded([&] { return work(), absl::OkStatus(); }).IgnoreError();
}

void AddTo(std::atomic<std::uint64_t>& count, std::uint64_t more) { count.fetch_add(more, std::memory_order_relaxed); }

/// Returns how many jumps are likely to take the time of a tick, within bounds. Guests differ twentyfold in that.
[[gnu::noinline]] std::int32_t NextPeriod(Gates::Stripe& stripe) {
  constexpr std::int64_t kFewestJumps = 256;
  constexpr std::int64_t kMostJumps = 32'768;
  const std::int64_t now = Duration(std::chrono::steady_clock::now().time_since_epoch()).count();
  const std::int64_t elapsed =
      std::max<std::int64_t>(now - stripe.nanoseconds.exchange(now, std::memory_order_relaxed), 1);
  const std::int64_t last = stripe.period.load(std::memory_order_relaxed);
  const auto period = static_cast<std::int32_t>(
      std::clamp(std::min(last * kTimeOfATick.count() / elapsed, 2 * last), kFewestJumps, kMostJumps));
  stripe.period.store(period, std::memory_order_relaxed);
  return period;
}

[[gnu::noinline]] Interpreter* AddInterpreter(const LoopRecord& record) {
  Unseen([&] {
    PrepareSettings();
    hotforge::detail::kept_until_unload.Offer(record.gates->interpreter, std::make_unique<Interpreter>(record));
  });
  return record.gates->interpreter.load();
}

}  // namespace

Interpreter::Interpreter(const LoopRecord& record)
    : record_(record), entries_(*record.gates), mutex_(hotforge::detail::ForkSafeMutex<Interpreter>()) {}

Interpreter::~Interpreter() {
  delete program_.load();  // This waits for its builds, which use the rest.
  delete stepper_.load();
}

inline int Interpreter::Enter(Place place, void* frame, Gates::Stripe& stripe) {
  std::atomic<std::int32_t>& countdown = stripe.countdown;
  const std::int32_t left = countdown.load(std::memory_order_relaxed) - 1;
  countdown.store(left >= 0 ? left : NextPeriod(stripe), std::memory_order_relaxed);
  const std::optional<EntryTable::Entry> entry = entries_.Find(place);
  if ((!entry && left >= 0) || !loops_are_enabled.load(std::memory_order_relaxed) || !HasStackRoom())
    return static_cast<int>(place.marker);
  if (left < 0 || !entry) return Tick(place, frame);

  Stay stay(*this, frame, place.marker, entry->site);
  const int stop = WithoutStatus<int>((*program_.load())(entry->key, &stay));
  if (stay.cost != 0) countdown.store(std::max(left - stay.cost / 4, 0), std::memory_order_relaxed);
  const bool is_long = stay.tally >= kStepsOfALongStay * kTallyOfAStep || stay.cost == kCostOfNoCode;
  if (is_long || left % kShortStaysInASample == 0) Settle(*entry, stay, is_long ? 1 : kShortStaysInASample);
  return stop;
}

[[gnu::noinline]] void Interpreter::Settle(const EntryTable::Entry& entry, const Stay& stay, std::int64_t weight) {
  const std::uint64_t steps = stay.tally / kTallyOfAStep;
  AddTo(loop_counts.steps, steps * static_cast<std::uint64_t>(weight));
  AddTo(loop_counts.stays, static_cast<std::uint64_t>(weight));
  if (stay.cost != 0) AddTo(loop_counts.exits, static_cast<std::uint64_t>(weight));
  if (entries_.Pays(entry, (static_cast<std::int64_t>(steps) - kCostOfAStay - stay.cost) * weight)) return;
  AddTo(loop_counts.dropped_entries, 1);
  Unseen([&] {
    const Locked lock(mutex_);
    if (stay.cost != kCostOfNoCode) return entries_.Remove(entry.slot);
    entries_.RemoveRegion(entry.key);
    std::erase_if(state_.listed, [&](const std::shared_ptr<Region>& region) { return region->key() == entry.key; });
    state_.profile.ForgetRegions();
  });
}

int Interpreter::Resume(Stay& stay, Region& region) {
  Interpreter& self = stay.interpreter;
  const bool is_restart = (stay.tally & kTallyOfARestart) != 0;
  const auto site = static_cast<std::uint32_t>(stay.tally % kTallyOfARestart);
  stay.cost = is_restart ? kCostOfARestart : kCostOfAnExit;
  if (!is_restart && region.MayTryPlacing()) {
    const int stop = self.RunStepper(stay);
    Unseen([&] {
      hotforge::detail::LiveMemory memory;
      const Locked lock(self.mutex_);
      if (region.PlaceRun(stay.stopped_at, site, memory)) self.ListEntries(region);
    });
    return stop;
  }
  const Place place = region.PlaceOf(site);
  if (!self.exits_to_record_.TakeOne()) return self.RunStepper(stay);
  return self.Record(stay, kStepsAfterAnExit, is_restart || place.pc == 0 ? std::nullopt : std::optional(place));
}

int Interpreter::RunStepper(Stay& stay) const {
  return ProgramAccess::CallUnchecked(stepper_.load()->lease, kKeyOfStepper, &stay);
}

[[gnu::noinline]] int Interpreter::Record(Stay& stay, std::int32_t steps, std::optional<Place> current) {
  Recorder recorder(*this, steps, current);
  stay.recorder = &recorder;
  const int stop = RunStepper(stay);
  recorder.Flush(std::nullopt);
  stay.recorder = nullptr;
  return stop;
}

void Interpreter::Note(const Step& step) noexcept {
  AddTo(loop_counts.recorded_steps, 1);
  Unseen([&] {
    const Locked lock(mutex_);
    state_.profile.Add(step);
  });
}

[[gnu::noinline]] int Interpreter::Tick(Place place, void* frame) {
  std::int32_t steps = 0;
  Unseen([&] { steps = Advance(place); });
  Stay stay(*this, frame, place.marker, 0);
  return steps != 0 ? Record(stay, steps, std::nullopt) : static_cast<int>(place.marker);
}

std::int32_t Interpreter::Advance(Place place) {
  const std::uint64_t first = program_.load() != nullptr ? 0
                              : MayHaveStore()           ? kBeforeAskingAStore
                                                         : kBeforeAskingACompiler;
  std::uint32_t key = kKeyOfStepper;
  std::uint64_t unreported = 0;
  {
    const Locked lock(mutex_);
    if (++state_.ticks < first) return 0;
    if (stepper_.load() != nullptr) {
      if (!state_.wanted) TryStoredRegions(place);
      if (!state_.wanted) return AdvanceRecording();
      key = state_.wanted->key();
    }
    unreported = state_.ticks - std::exchange(state_.reported_at, state_.ticks);
  }
  if (const LoopProgram* program = program_.load() != nullptr ? program_.load() : Define())
    Obtain(*program, key, unreported);
  return 0;
}

const Interpreter::LoopProgram* Interpreter::Define() {
  JitCache* const cache = CacheForLoops();
  if (cache == nullptr) return loops_are_enabled = false, nullptr;
  const auto without_code = [](std::uint32_t /*key*/, LoopCall* call) {
    static_cast<Stay*>(call)->cost = kCostOfNoCode;
    return static_cast<int>(call->marker);
  };
  Source source(LoopSource{record_.body, [this](std::uint32_t key) { return PartFor(key); }});
  auto made = std::make_unique<LoopProgram>(
      cache->Define<Prototype>(record_.name, std::move(source), without_code, {.time_calls = false}));
  ProgramAccess::FallBackOnAnyError(*made);
  const LoopProgram* earlier = nullptr;
  return program_.compare_exchange_strong(earlier, made.get()) ? made.release() : earlier;
}

/// A build calls this, so the store is written in the background.
std::shared_ptr<const LoopPart> Interpreter::PartFor(std::uint32_t key) {
  if (key == kKeyOfStepper) return Recorder::MakeStepperPart();
  std::shared_ptr<const Region> region;
  {
    const Locked lock(mutex_);
    const auto listed = std::ranges::find(state_.listed, key, &Region::key);
    if (listed != state_.listed.end()) region = *listed;
    if (state_.wanted && state_.wanted->key() == key) region = state_.wanted;
  }
  const Stepper* const stepper = stepper_.load();
  if (region && !region->is_stored() && stepper->stored) stepper->stored->Add(region->profile);
  return region;
}

void Interpreter::Obtain(const LoopProgram& program, std::uint32_t key, std::uint64_t ticks) {
  program.ReportCost(kTimeOfATick * ticks, key, nullptr);
  Attempt attempt = program.TryGet(key, nullptr);
  if (key == kKeyOfStepper) return attempt ? SetStepper(program, *std::move(attempt)) : void();
  if (!attempt && attempt.reason() != Reason::kError) return;
  const Locked lock(mutex_);
  if (!state_.wanted || state_.wanted->key() != key) return;
  std::shared_ptr<Region> region = std::move(state_.wanted);
  state_.listed_at = state_.ticks;
  state_.records_from = state_.ticks + state_.rest;
  if (!attempt) return;
  ListEntries(*state_.listed.emplace_front(std::move(region)));
  if (state_.listed.size() <= kMostListedRegions) return;
  entries_.RemoveRegion(state_.listed.back()->key());
  state_.listed.pop_back();
  state_.profile.ForgetRegions();
}

void Interpreter::SetStepper(const LoopProgram& program, LoopProgram::Lease lease) {
  Stay question(*this, nullptr, 0, LoopCall::kAskLayout);
  const auto layout = static_cast<std::uint32_t>(lease(kKeyOfStepper, &question));
  auto made = std::make_unique<Stepper>(Stepper{std::move(lease), layout});
  const hotforge::detail::BuildableProgram& state = ProgramAccess::StateOf(program);
  Fields fingerprint;
  Fields target;
  std::vector<std::shared_ptr<Region>> stored;
  // Code for a debugger names the guest's addresses, which are others in the next process.
  if (state.store != nullptr && state.compiler->Describe(made->lease.spec(), fingerprint, target).ok() &&
      target["register_with_gdb"] != "on" && target["register_with_perf"] != "on") {
    made->stored.emplace(*state.store,
                         hotforge::detail::IdentityOf(made->lease.spec(), fingerprint, target, state.store_namespace),
                         record_.name);
    for (RegionProfile& profile : made->stored->Read())
      stored.push_back(std::make_shared<Region>(std::move(profile), reinterpret_cast<const void*>(&Resume), true));
  }
  const Locked lock(mutex_);
  if (stepper_.load() != nullptr) return;
  state_.records_from = state_.ticks + (stored.empty() ? 0 : kTicksOfTryingStored);
  state_.rest = kFirstRest;
  state_.stored = std::move(stored);
  stepper_ = made.release();
}

/// Each try costs some system calls, so there are tries only just before a recording would start.
void Interpreter::TryStoredRegions(Place place) {
  if (state_.stored.empty() || state_.records_from - state_.ticks >= kTicksOfTryingStored || entries_.Find(place))
    return;
  hotforge::detail::LiveMemory memory;
  for (const std::shared_ptr<Region>& region : state_.listed) {
    if (region->is_stored() && region->PlaceRun(place, std::nullopt, memory)) return ListEntries(*region);
  }
  for (const std::shared_ptr<Region>& region : state_.stored) {
    if (std::ranges::count(state_.listed, region) == 0 && region->PlaceRun(place, std::nullopt, memory))
      return Want(region);
  }
}

std::int32_t Interpreter::AdvanceRecording() {
  if (state_.ticks < state_.records_from) return 0;
  const std::uint64_t done = state_.ticks - state_.records_from;
  if (done < kTicksOfRecording) {
    if (done <= 1) exits_to_record_.Set(kExitsToRecord);
    return done % kBetweenWindows == 0 ? kStepsOfAWindow : 0;
  }
  exits_to_record_.Set(0);
  state_.rest = std::min(2 * state_.rest, kLongestRest);
  state_.records_from = state_.ticks + state_.rest;
  RegionProfile profile{stepper_.load()->layout, state_.profile.TakeHotSites()};
  if (!profile.sites.empty())
    Want(std::make_shared<Region>(std::move(profile), reinterpret_cast<const void*>(&Resume), false));
  return 0;
}

void Interpreter::Want(std::shared_ptr<Region> region) {
  state_.wanted = std::move(region);
  state_.reported_at = state_.listed_at;
}

void Interpreter::ListEntries(const Region& region) {
  for (auto site = static_cast<std::uint32_t>(region.sites().size()); site-- > 0;) {
    if (region.sites()[site].is_entry && region.PlaceOf(site).pc != 0)
      entries_.Add(region.PlaceOf(site), region.key(), site);
  }
}

// NOLINTNEXTLINE(readability-identifier-naming): each gate calls it by this name.
extern "C" [[gnu::visibility("hidden")]] int hotforge_enter_loop(const LoopRecord& record, std::uintptr_t pc,
                                                                 std::uint32_t marker, void* frame,
                                                                 Gates::Stripe& stripe) {
  Interpreter* interpreter = record.gates->interpreter.load(std::memory_order_acquire);
  if (interpreter == nullptr) interpreter = AddInterpreter(record);
  return interpreter != nullptr ? interpreter->Enter({pc, marker}, frame, stripe) : static_cast<int>(marker);
}

}  // namespace hotforge::cpu::detail

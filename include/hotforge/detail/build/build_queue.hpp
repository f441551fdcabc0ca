#pragma once

#include <absl/cleanup/cleanup.h>
#include <absl/status/status.h>

#include <algorithm>
#include <cassert>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <hotforge/detail/build/build.hpp>
#include <hotforge/detail/build/build_limits.hpp>
#include <hotforge/detail/build/deadline.hpp>
#include <hotforge/detail/build/outcome.hpp>
#include <hotforge/detail/build/signature_entries.hpp>
#include <hotforge/detail/build/wait_graph.hpp>
#include <hotforge/detail/host/mutex.hpp>
#include <hotforge/detail/residency/catalog.hpp>
#include <hotforge/detail/residency/failure.hpp>
#include <memory>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

namespace hotforge::detail {

/// Returns the Outcome of a call that needs a compile while compiling is forbidden.
inline Outcome CompilingIsForbidden(const Specialization& spec) {
  const absl::Status error = absl::FailedPreconditionError(
      "its code is neither resident nor stored, and compiling is forbidden; request it during warm-up");
  return {.allows_fallback = false, .error = About(spec, error)};
}

/// Keeps a cache's unfinished builds, and moves each from one stage to the next. It guarantees that a key has one build
/// at a time, apart from duplicates, and that background builds stay within their cap. It runs no build itself; the
/// Builder does.
///
/// It is thread-safe. Its functions take the cache's lock, unless they say that the caller holds it.
class BuildQueue {
 public:
  using List = std::vector<std::shared_ptr<Build>>;

  // A wait that may never end is given up after this long. Most compiles take a hundredth of it.
  static constexpr std::chrono::seconds kLongestRiskyWait{2};

  BuildQueue(Mutex& mutex, Catalog& catalog, BuildLimits& limits, WaitGraph& waits)
      : mutex_(mutex), catalog_(catalog), limits_(limits), waits_(waits) {}

  [[nodiscard]] WaitGraph& waits() const { return waits_; }

  [[nodiscard]] List Unfinished() const {
    const Locked lock(mutex_);
    return builds_;
  }

  /// Says how a call that waits gets its build.
  enum class Waiting : std::uint8_t {
    kUsual,      // It joins the build that is under way, or else runs a new one.
    kDuplicate,  // It runs a new one, even if one is under way.
    kForWorker,  // It joins the build that is under way, or else has a new one run in the background.
  };

  /// Returns the build that the call should run or wait for: the one under way for this key, or else a new one for
  /// `fresh`. If the call needs no build, or may not have one, this returns its Outcome instead.
  std::variant<std::shared_ptr<Build>, Outcome> Admit(BuildableProgram& program,
                                                      const std::shared_ptr<EntryBase>& fresh, Decision decision,
                                                      BuildMode mode, Waiting waiting, Duration now) {
    const bool background = decision.action() == Decision::Action::kBackground;
    const bool load_only = decision.action() == Decision::Action::kLoadOnly;
    Garbage garbage;
    const Locked lock(mutex_);
    EntryBase* found = EntryThatAnswers(program, *fresh);
    const auto is = [found](EntryState state) { return found != nullptr && found->state() == state; };
    const bool failed_recently = is(EntryState::kFailed) && now < found->retry_at;

    if (is(EntryState::kReady)) return Outcome{.code = found, .owner = found->shared_from_this(), .was_ready = true};
    if (limits_.compiling_forbidden.load()) {
      const bool may_load = program.store != nullptr && mode != BuildMode::kStoreOnly;
      if (!may_load || failed_recently || MayBeLockedByFork(program)) return CompilingIsForbidden(fresh->spec);
      if (background) return Outcome{.reason = Reason::kQueueFull};
      mode = BuildMode::kLoadOnly;
    }
    if (MayBeLockedByFork(program)) return ForkedDuringBuild(fresh->spec);
    if (is(EntryState::kPending)) {
      if (background || load_only) return Outcome{.reason = Reason::kBuilding};
      if (waiting != Waiting::kDuplicate) return BuildOf(*found);
      if (builds_.size() >= kMostBuilds) return TooManyBuilds(fresh->spec);
      return Enqueue(program, fresh, /*background=*/false, mode, /*is_duplicate=*/true);
    }
    if (failed_recently) return Outcome{.error = found->failure};
    const bool on_worker = background || waiting == Waiting::kForWorker;
    const std::size_t most = background ? decision.max_outstanding() : kMostBuildsForDeadlines;
    if (on_worker && (limits_.closed.load() || limits_.in_background.load() >= most)) {
      return Outcome{.reason = Reason::kQueueFull};
    }
    if (found != nullptr) {  // It failed, and the time has come to try again.
      fresh->retry_delay = found->retry_delay;
      catalog_.Remove(*found, garbage);
    }
    return Enqueue(program, fresh, on_worker, load_only ? BuildMode::kLoadOnly : mode, /*is_duplicate=*/false);
  }

  /// Returns a build that stores `fresh` as its signature's winner, or null if there can be none.
  std::shared_ptr<Build> AdmitWinner(BuildableProgram& program, const std::shared_ptr<EntryBase>& fresh,
                                     bool background) {
    const Locked lock(mutex_);
    if (MayBeLockedByFork(program) || (background && limits_.closed.load())) return nullptr;
    return Enqueue(program, fresh, background, BuildMode::kWinner, /*is_duplicate=*/true);
  }

  /// Returns a background build that is to replace its key's code by `fresh`, or null if there can be none.
  std::shared_ptr<Build> AdmitRebuild(BuildableProgram& program, const std::shared_ptr<EntryBase>& fresh) {
    const Locked lock(mutex_);
    if (limits_.closed.load() || limits_.compiling_forbidden.load() || MayBeLockedByFork(program) || program.dropped)
      return nullptr;
    return Enqueue(program, fresh, /*background=*/true, BuildMode::kUsual, /*is_duplicate=*/true);
  }

  /// Takes a running build's entry out of its table, and wakes its waiters. If there is a `successor`, it queues a
  /// build of that candidate, which the running thread must run or cancel. The caller holds the lock.
  void WithdrawLocked(Build& build, std::optional<Choice> successor, Garbage& garbage) {
    BuildableProgram& program = *build.program;
    if (successor) {
      auto fresh = program.compiler->NewEntry(program.candidates.With(build.entry->spec, *successor));
      fresh->retry_delay = build.entry->retry_delay;
      build.replacement = Enqueue(program, std::move(fresh), build.background, build.mode, /*is_duplicate=*/false);
      build.replacement->skip_loading = build.skip_loading.load();
      if (build.cancellation.is_requested()) build.replacement->cancellation.Request();
    }
    catalog_.Remove(*build.entry, garbage);
    Advance(build, Build::Stage::kPublished);
  }

  /// Gives a queued build to this thread, which must later call `Finish`. It returns false if another thread has taken
  /// the build, or if it was cancelled.
  bool Start(Build& build, Duration now) {
    const bool on_fiber = waits_.IsOnFiber();
    const Locked lock(mutex_);
    if (build.stage != Build::Stage::kQueued) return false;
    build.thread = ThisThread();
    build.on_fiber = on_fiber;
    build.started = now;
    Advance(build, Build::Stage::kRunning);
    return true;
  }

  /// Makes a running build's entry ready or failed, wakes its waiters, and hands the entry to the Catalog. The caller
  /// holds the lock.
  void PublishLocked(Build& build, EntryState state, Garbage& garbage) {
    assert(build.stage == (build.superseded ? Build::Stage::kPublished : Build::Stage::kRunning));
    assert(build.entry->state() == EntryState::kPending);
    catalog_.Reserve();
    const bool in_table = !build.is_duplicate
                              ? !build.superseded
                              : state == EntryState::kReady && (KeyAccess::ProfileOf(build.entry->spec) != nullptr
                                                                    ? TakePlaceOfFirstCode(build, garbage)
                                                                    : TakePlaceOfOriginal(build, garbage));
    build.entry->current_state.store(state, std::memory_order_release);
    if (!build.superseded) Advance(build, Build::Stage::kPublished);
    if (in_table) catalog_.AddAndEvict(build.entry, garbage);
  }

  /// Ends a build that was started. If it has published nothing, it is as if its key had never been requested.
  void Finish(Build& build) {
    Garbage garbage;
    const Locked lock(mutex_);
    FinishLocked(build, garbage);
  }

  void CancelIfQueued(Build& build) {
    Garbage garbage;
    const Locked lock(mutex_);
    if (build.stage == Build::Stage::kQueued) FinishLocked(build, garbage);
  }

  /// Cancels the queued builds of one program, or of all if it is null. The caller holds the lock, and must keep the
  /// result until it has released the lock.
  [[nodiscard]] List CancelQueuedLocked(const BuildableProgram* program, Garbage& garbage) {
    List cancelled = builds_;
    std::erase_if(cancelled, [&](const auto& build) {
      return build->stage != Build::Stage::kQueued || (program != nullptr && build->program.get() != program);
    });
    for (const auto& build : cancelled) FinishLocked(*build, garbage);
    return cancelled;
  }

  enum class Waited : std::uint8_t { kReached, kGaveUp, kCycle };

  /// Waits until the build has reached `stage`, unless that may never happen. `risk` is what `RiskOfBlocking` returned
  /// for the caller, and counts only if there is no deadline. `kGaveUp` means that the wait ran out of time, and
  /// `kCycle` that it could never end.
  Waited Await(const Build& build, Build::Stage stage, WaitGraph::Risk risk, Deadline deadline = kNoDeadline) {
    using Risk = WaitGraph::Risk;
    ++build.waiters;
    const absl::Cleanup leave = [&] { --build.waiters; };
    // A queued build is not in the graph yet.
    if (!AwaitUntil(build, Build::Stage::kRunning, deadline)) return Waited::kGaveUp;
    risk = std::max(risk, waits_.BeginWait(build, stage));
    if (risk == Risk::kCycle) return Waited::kCycle;
    if (risk != Risk::kNone && deadline == kNoDeadline) {
      deadline = Deadline::clock::now() + (risk == Risk::kPossible ? kLongestRiskyWait : std::chrono::seconds());
    }
    const bool reached = AwaitUntil(build, stage, deadline);
    waits_.EndWait();
    return reached ? Waited::kReached : Waited::kGaveUp;
  }

  /// Refuses background builds from now on, and cancels those that are queued.
  void Close() { SetAndCancelQueued(limits_.closed); }

  /// Asks the running builds in the background to give up, and at exit all others too. Only a backend that takes
  /// a Cancellation can. It returns the unfinished builds.
  List Abandon(bool at_exit) {
    const Locked lock(mutex_);
    for (const auto& build : builds_) {
      if (at_exit) build->skip_loading = build->background;
      if (at_exit || build->background) build->cancellation.Request();
    }
    return builds_;
  }

  [[nodiscard]] bool MayBeLockedByFork(const BuildableProgram& program) const {
    return waits_.forked_during_build && !program.compiles_in_another_process;
  }

  [[nodiscard]] bool compiling_forbidden() const { return limits_.compiling_forbidden.load(); }
  void ForbidCompiling(bool forbidden) {
    forbidden ? SetAndCancelQueued(limits_.compiling_forbidden) : limits_.compiling_forbidden.store(false);
  }

  /// In a forked child, ends the builds whose threads are gone. The caller holds the lock, and must never destroy the
  /// result or `garbage`, since those threads may have been halfway through using them.
  [[nodiscard]] List AbandonInChildLocked(Garbage& garbage) {
    List builds = builds_;
    for (const auto& build : builds) {
      if (build->stage != Build::Stage::kQueued && build->thread == ThisThread()) continue;
      if (build->stage == Build::Stage::kRunning || build->superseded) waits_.forked_during_build = true;
      FinishLocked(*build, garbage);
    }
    return builds;
  }

  /// Returns the unfinished builds. The caller holds the lock.
  [[nodiscard]] const List& UnfinishedLocked() const { return builds_; }

 private:
  // A compile that starts a fiber which asks for the same key would otherwise make duplicates without end.
  static constexpr std::size_t kMostBuilds = 8192;
  // Each caller that gives up at its deadline leaves a build behind, so their number needs a bound.
  static constexpr std::size_t kMostBuildsForDeadlines = 1024;

  static Outcome TooManyBuilds(const Specialization& spec) {
    const absl::Status error = absl::ResourceExhaustedError(
        "thousands of calls are suspended inside builds; do not suspend a fiber in a compile, a store or an observer");
    return {.error = About(spec, error)};
  }

  static Outcome ForkedDuringBuild(const Specialization& spec) {
    const absl::Status error = absl::FailedPreconditionError(
        "this process was forked during a compile, which may have left the compiler locked; call Drain before fork, "
        "or compile in another process");
    return {.error = About(spec, error)};
  }

  [[nodiscard]] std::shared_ptr<Build> BuildOf(const EntryBase& pending) const {
    const auto build = std::ranges::find(builds_, &pending, [](const auto& listed) { return listed->entry.get(); });
    assert(build != builds_.end() && "every pending entry in a table has a build");
    return *build;
  }

  /// Unless the build is a duplicate, this puts `entry` in its table, as pending, so that other calls find the build.
  std::shared_ptr<Build> Enqueue(BuildableProgram& program, std::shared_ptr<EntryBase> entry, bool background,
                                 BuildMode mode, bool is_duplicate) {
    auto build = std::make_shared<Build>();
    build->program = std::static_pointer_cast<BuildableProgram>(program.shared_from_this());
    build->entry = std::move(entry);
    build->entry->program = &program;
    build->background = background;
    build->mode = mode;
    build->is_duplicate = is_duplicate;
    build->starts_tuning = mode != BuildMode::kWinner && JoinTuning(program, *build->entry);
    if (const auto& tuning = build->entry->tuning) tuning->builds_in_background = background;
    builds_.reserve(builds_.size() + 1);
    if (!is_duplicate) program.index.TableOf(*build->entry).Insert(*build->entry);
    builds_.push_back(build);
    if (background) ++limits_.in_background;
    return build;
  }

  /// Puts a duplicate's entry in the place of the key's pending one. It returns false if the key has a finished entry.
  bool TakePlaceOfOriginal(Build& duplicate, Garbage& garbage) {
    Table& table = duplicate.program->index.TableOf(*duplicate.entry);
    if (duplicate.program->candidates.is_tuned()) {
      for (const EntryBase* other : EntriesOfSignature(*duplicate.program, *duplicate.entry)) {
        if (other->tuning != duplicate.entry->tuning || other->state() == EntryState::kFailed) return false;
      }
    }
    if (EntryBase* listed = table.FindSame(*duplicate.entry)) {
      if (listed->state() != EntryState::kPending) return false;
      const std::shared_ptr<Build> original = BuildOf(*listed);
      garbage.entries.push_back(original->entry);
      if (original->stage == Build::Stage::kQueued) {
        FinishLocked(*original, garbage);
      } else {
        catalog_.Remove(*listed, garbage);
        original->superseded = true;
        Advance(*original, Build::Stage::kPublished);
      }
    }
    table.Insert(*duplicate.entry);
    return true;
  }

  /// Puts a rebuild's entry in the place of the code that asked for it. It returns false if that code has gone.
  bool TakePlaceOfFirstCode(Build& rebuild, Garbage& garbage) {
    Table& table = rebuild.program->index.TableOf(*rebuild.entry);
    EntryBase* const listed = table.FindSame(*rebuild.entry);
    if (listed == nullptr || listed->state() != EntryState::kReady ||
        KeyAccess::IsDistrusted(listed->spec) != KeyAccess::IsDistrusted(rebuild.entry->spec))
      return false;
    catalog_.Remove(*listed, garbage);
    table.Insert(*rebuild.entry);
    return true;
  }

  void Advance(Build& build, Build::Stage stage) {
    assert(build.stage < stage);
    const bool frees_slot = build.stage < Build::Stage::kPublished && stage >= Build::Stage::kPublished;
    if (build.background && frees_slot) --limits_.in_background;
    build.stage = stage;
    if (build.entry->tuning) build.entry->tuning->Wake();
    mutex_.NotifyAll();
  }

  /// The caller keeps `build` alive.
  void FinishLocked(Build& build, Garbage& garbage) {
    if (build.stage < Build::Stage::kPublished && !build.is_duplicate) catalog_.Remove(*build.entry, garbage);
    Advance(build, Build::Stage::kFinished);
    std::erase_if(builds_, [&](const auto& listed) { return listed.get() == &build; });
  }

  bool AwaitUntil(const Build& build, Build::Stage stage, Deadline deadline) {
    const Locked lock(mutex_);
    while (build.stage < stage) {
      if (HasPassed(deadline)) return false;
      deadline == kNoDeadline ? mutex_.Wait() : mutex_.WaitFor(deadline - Deadline::clock::now());
    }
    return true;
  }

  void SetAndCancelQueued(std::atomic<bool>& limit) {
    Garbage garbage;
    List cancelled;
    const Locked lock(mutex_);
    limit.store(true);
    cancelled = CancelQueuedLocked(nullptr, garbage);
  }

  Mutex& mutex_;  // It guards the catalog and the list.
  Catalog& catalog_;
  BuildLimits& limits_;
  WaitGraph& waits_;
  List builds_;  // It has at most one build for each waiting caller and each background slot.
};

}  // namespace hotforge::detail

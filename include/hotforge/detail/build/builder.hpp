#pragma once

#include <absl/cleanup/cleanup.h>
#include <absl/status/status.h>

#include <algorithm>
#include <exception>
#include <hotforge/detail/base/never_freed.hpp>
#include <hotforge/detail/build/background_runner.hpp>
#include <hotforge/detail/build/build_queue.hpp>
#include <hotforge/detail/build/build_steps.hpp>
#include <hotforge/detail/build/outcome.hpp>
#include <hotforge/detail/build/slow_build_alarm.hpp>
#include <hotforge/detail/build/wait_graph.hpp>
#include <hotforge/detail/host/cancellation.hpp>
#include <hotforge/detail/host/floating_point.hpp>
#include <memory>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

namespace hotforge::detail {

/// Carries out a Decision to build. It has the build admitted to the BuildQueue, and then runs it on the calling
/// thread, waits for the thread that is running it, or sends it to the background. A caller that cannot safely wait
/// runs a duplicate of the build instead. It is thread-safe, and callers must hold no lock.
class Builder {
 public:
  /// Is called on the thread that has just run a background build.
  using AfterBackgroundBuild = void (*)();

  Builder(const Options& options, const Clock& clock, Mutex& mutex, Catalog& catalog, BuildQueue& queue,
          Reporter& reporter, std::shared_ptr<Executor> executor, AfterBackgroundBuild after_background_build)
      : clock_(clock),
        queue_(queue),
        waits_(queue.waits()),
        steps_(options, clock, mutex, catalog, queue, reporter),
        background_(mutex, options.workers, std::move(executor)),
        alarm_(mutex, queue, reporter, clock, options.slow_compile),
        after_background_build_(after_background_build) {}

  /// Must be called before any build. Background threads hold `owner`, which owns this object, while they use it.
  void SetOwner(const std::shared_ptr<void>& owner) { self_ = std::shared_ptr<Builder>(owner, this); }

  /// Returns the code for `spec`, or why there is none. For `kBackground` it queues the build and returns at once.
  /// Otherwise it runs the build here, or waits for the thread that is running it. With `duplicate` it builds even if
  /// another build of the key is under way.
  Outcome Obtain(BuildableProgram& program, Specialization spec, Decision decision, BuildMode mode,
                 bool duplicate = false) {
    KeyAccess::SetWatcher(spec, program.watcher);
    for (;;) {
      const std::shared_ptr<EntryBase> fresh = program.compiler->NewEntry(std::move(spec));
      auto admitted =
          queue_.Admit(program, fresh, decision, mode, duplicate ? Waiting::kDuplicate : Waiting::kUsual, clock_.Now());
      if (Outcome* outcome = std::get_if<Outcome>(&admitted)) return std::move(*outcome);
      std::shared_ptr<Build> build = *std::get_if<std::shared_ptr<Build>>(&admitted);

      if (decision.action() == Decision::Action::kBackground) {
        return {.reason = SendToBackground(build) ? Reason::kBuilding : Reason::kQueueFull};
      }
      // Even if this thread runs out of memory, its build must not stay queued with nobody to run it.
      const absl::Cleanup cleanup = [&] { queue_.CancelIfQueued(*build); };
      const bool ran = RunIfQueued(*build);
      const bool is_own = ran && build->entry == fresh;
      Waited waited = ran ? Waited::kReached : AwaitResult(*build);
      while (waited == Waited::kReached && build->replacement) {
        build = build->replacement;
        waited = RunIfQueued(*build) ? Waited::kReached : AwaitResult(*build);
      }
      const std::shared_ptr<EntryBase>& entry = build->entry;
      if (waited == Waited::kCycle) return WaitsForItself(entry->spec);

      if (entry->state() == EntryState::kReady) return {.code = entry.get(), .owner = entry};
      if (entry->state() == EntryState::kFailed) return {.error = entry->failure};
      const bool has_run = is_own && waited == Waited::kReached && build->thread != 0;
      if (has_run && entry->failure.ok()) return NothingLoaded(*build, decision);
      // This call could not wait, or its build was cancelled, was not meant to load code, or dropped out. It starts
      // again.
      spec = entry->spec;
      duplicate = waited == Waited::kGaveUp;
    }
  }

  /// Returns the code for `spec`, or an error. A compile cannot be interrupted, so the build runs in the background,
  /// and goes on there after the deadline. If it is the wait that failed, and not the build, the reason is not
  /// `kError`.
  Outcome ObtainUntil(BuildableProgram& program, Specialization spec, Deadline deadline) {
    KeyAccess::SetWatcher(spec, program.watcher);
    // The background may be waiting for this very caller. Then a distant deadline would be a hang, so the caller soon
    // does as one with no deadline.
    const bool may_be_stuck = waits_.IsInside() || waits_.RiskOfBlocking() == Risk::kLikely;
    const Deadline limit =
        may_be_stuck ? std::min(deadline, Deadline::clock::now() + BuildQueue::kLongestRiskyWait) : deadline;
    Outcome outcome = AwaitBackground(program, spec, limit);
    if (outcome.reason != Reason::kBuilding || limit == deadline) return outcome;
    return Obtain(program, std::move(spec), Decision::Wait(), BuildMode::kUsual);
  }

  /// Stores that `spec` is the fastest candidate of its signature.
  void StoreWinner(BuildableProgram& program, const Specialization& spec, bool in_background) {
    const std::shared_ptr<Build> build = queue_.AdmitWinner(program, program.compiler->NewEntry(spec), in_background);
    if (!build) return;
    if (in_background) return static_cast<void>(SendToBackground(build));
    const absl::Cleanup cleanup = [&] { queue_.CancelIfQueued(*build); };
    RunIfQueued(*build);
  }

  /// Builds `spec`, which has a profile, in the background. Meanwhile its key keeps the code that it has.
  RebuildProgress Rebuild(BuildableProgram& program, Specialization spec) {
    const std::shared_ptr<Build> build = queue_.AdmitRebuild(program, program.compiler->NewEntry(std::move(spec)));
    if (!build || !SendToBackground(build)) return {};
    return [entry = build->entry, unfinished = std::weak_ptr(build)] {
      const bool has_ended = unfinished.expired();
      const EntryState state = entry->state();
      if (state == EntryState::kPending && !has_ended) return RebuildState::kUnderWay;
      return state == EntryState::kReady ? RebuildState::kLoaded : RebuildState::kFailed;
    };
  }

  /// Waits for the builds that are unfinished now.
  void Drain() {
    // Other builds may be waiting for the caller's build, or for its thread to be free.
    if (waits_.IsInside()) return;
    BuildQueue::List builds = queue_.Unfinished();
    const Risk risk = builds.empty() ? Risk::kNone : waits_.RiskOfBlocking();
    // A user's executor may be waiting for this very thread, and so may a worker.
    const bool run_queued = background_.uses_executor() || risk != Risk::kNone;
    // Only the current build is held, since a shared object cannot be closed while one of its builds is.
    const std::vector<std::weak_ptr<Build>> pending(builds.begin(), builds.end());
    builds.clear();
    for (const std::weak_ptr<Build>& next : pending) {
      const std::shared_ptr<Build> build = next.lock();
      if (!build || (run_queued && RunIfQueued(*build))) continue;
      if (queue_.Await(*build, Build::Stage::kFinished, risk) == Waited::kGaveUp && !build->program->dropped &&
          build->mode != BuildMode::kWinner) {
        Obtain(*build->program, build->entry->spec, Decision::Wait(), build->mode, /*duplicate=*/true);
      }
    }
  }

  /// Cancels queued builds, waits for running ones, and ends the threads. Callers can still build on their own threads.
  ///
  /// A build may be stuck if the caller holds the dynamic loader's lock. Unless it is `at_exit`, this then returns
  /// false after a while, and must be called again later.
  bool Close(bool at_exit) {
    queue_.Close();
    const BuildQueue::List builds = queue_.Abandon(at_exit);
    const bool may_be_stuck = !at_exit && !builds.empty() && waits_.IsInsideLoader();
    bool all_ended = true;
    bool in_cycle = false;
    for (const auto& build : builds) {
      const Risk risk = !may_be_stuck ? Risk::kNone : all_ended ? Risk::kPossible : Risk::kLikely;
      const Waited waited = queue_.Await(*build, Build::Stage::kFinished, risk);
      all_ended &= waited == Waited::kReached;
      in_cycle |= waited == Waited::kCycle;
    }
    if (may_be_stuck && !all_ended) return false;
    if (all_ended && !waits_.IsInside()) background_.AwaitIdle();
    // Any other build that has not ended is on one of the user's fibers, so the cache's own threads can be joined.
    background_.Stop(/*join=*/!in_cycle);
    alarm_.Stop(/*join=*/!in_cycle);
    return true;
  }

  [[nodiscard]] bool MayCompile(const BuildableProgram& program) const {
    return !queue_.compiling_forbidden() && !queue_.MayBeLockedByFork(program);
  }

  /// Says whether the caller may hand builds to other threads and wait for them. The WaitGraph cannot see through that
  /// wait, and those threads may need something that the caller holds.
  [[nodiscard]] bool MayWaitForThreads() const { return !waits_.IsInside() && waits_.RiskOfBlocking() == Risk::kNone; }

  /// Starts afresh in a forked child. The caller holds the cache's lock.
  void RestartInChildLocked() {
    // What the parent's other threads were using is in no state to be destroyed, and no user code may run here.
    struct Leaked {
      std::shared_ptr<Workers> workers;
      std::shared_ptr<Workers> alarm;
      Garbage garbage{};
      BuildQueue::List builds{};
    };
    Leaked& leaked = *NeverFreed(new Leaked{background_.RestartInChildLocked(), alarm_.RestartInChildLocked()});
    leaked.builds = queue_.AbandonInChildLocked(leaked.garbage);
  }

 private:
  using Waited = BuildQueue::Waited;
  using Waiting = BuildQueue::Waiting;
  using Risk = WaitGraph::Risk;

  static constexpr int kMostTriesByDeadline = 256;

  /// Runs one build in the background, or cancels it if it is destroyed without having run. It owns nothing, so a task
  /// that lingers in an executor's queue keeps no code loaded. Any one thread may run or destroy it.
  class Task {
   public:
    Task(std::weak_ptr<Builder> builder, std::weak_ptr<Build> build)
        : builder_(std::move(builder)), build_(std::move(build)) {}
    Task(const Task&) = delete;
    Task& operator=(const Task&) = delete;

    ~Task() {
      const auto builder = builder_.lock();
      const auto build = build_.lock();
      if (builder && build) builder->queue_.CancelIfQueued(*build);
    }

    void Run() const {
      const auto builder = builder_.lock();
      if (!builder) return;
      builder->background_.CountRunning(1);
      const absl::Cleanup uncount = [&] { builder->background_.CountRunning(-1); };
      // Letting go of the build may run users' destructors, and those too must not wait for other builds.
      builder->waits_.RunInside(nullptr, [&] {
        const auto build = build_.lock();
        if (build && builder->RunIfQueued(*build, &builder->background_)) builder->after_background_build_();
      });
    }

   private:
    std::weak_ptr<Builder> builder_;
    std::weak_ptr<Build> build_;
  };

  /// If this returns false or throws, it has cancelled the build.
  bool SendToBackground(const std::shared_ptr<Build>& build) {
    absl::Cleanup cancel = [&] { queue_.CancelIfQueued(*build); };
    if (!background_.Submit([task = std::make_shared<Task>(self_, build)] { task->Run(); }, build)) return false;
    std::move(cancel).Cancel();  // From here on, the task cancels the build if it never runs.
    return true;
  }

  /// Has the build run in the background, unless one is under way, and waits for it until the deadline.
  Outcome AwaitBackground(BuildableProgram& program, const Specialization& spec, Deadline deadline) {
    // An executor may drop every task, and that must not keep this thread busy until the deadline.
    for (int tries = 0; tries < kMostTriesByDeadline; ++tries) {
      const std::shared_ptr<EntryBase> fresh = program.compiler->NewEntry(spec);
      auto admitted =
          queue_.Admit(program, fresh, Decision::Wait(), BuildMode::kUsual, Waiting::kForWorker, clock_.Now());
      if (Outcome* outcome = std::get_if<Outcome>(&admitted)) {
        return outcome->reason == Reason::kQueueFull ? NoWorker(spec) : std::move(*outcome);
      }
      std::shared_ptr<Build> build = *std::get_if<std::shared_ptr<Build>>(&admitted);
      const bool is_own = build->entry == fresh;
      if (is_own && !SendToBackground(build)) return NoWorker(spec);

      Waited waited = queue_.Await(*build, Build::Stage::kPublished, Risk::kNone, deadline);
      while (waited == Waited::kReached && build->replacement) {
        build = build->replacement;
        waited = queue_.Await(*build, Build::Stage::kPublished, Risk::kNone, deadline);
      }
      const std::shared_ptr<EntryBase>& entry = build->entry;
      if (waited == Waited::kCycle) return WaitsForItself(spec);
      if (entry->state() == EntryState::kReady) return {.code = entry.get(), .owner = entry};
      if (entry->state() == EntryState::kFailed) return {.error = entry->failure};
      const bool has_run = is_own && waited == Waited::kReached && build->thread != 0;
      if (has_run && build->mode == BuildMode::kLoadOnly && entry->failure.ok()) return CompilingIsForbidden(spec);
      if (HasPassed(deadline)) return TooLate(spec);
      // The build was cancelled, was not meant to load code, or dropped out. The call starts again.
    }
    return NoWorker(spec);
  }

  /// Runs the build on this thread. It returns false if the build is no longer queued. `runner` is set if this is one
  /// of its tasks.
  bool RunIfQueued(Build& build, const BackgroundRunner* runner = nullptr) {
    if (!queue_.Start(build, clock_.Now())) return false;
    std::optional<DeferCancellation> defer;
    if (!CancellationCanUnwind()) defer.emplace();
    // However this thread leaves, even by being cancelled or running out of memory, nobody is left waiting.
    const absl::Cleanup finish = [&] {
      if (build.replacement) queue_.CancelIfQueued(*build.replacement);
      queue_.Finish(build);
    };
    waits_.RunInside(&build, [&] {
      const DefaultFloatingPoint floating_point;
      alarm_.Arm(self_.lock());
      steps_.Run(build, runner);
      // The first build ends last, so whoever waits for it to finish waits for this one too.
      if (build.replacement) RunIfQueued(*build.replacement, runner);
    });
    return true;
  }

  Waited AwaitResult(const Build& build) {
    return queue_.Await(build, Build::Stage::kPublished, waits_.RiskOfBlocking());
  }

  /// Without exceptions, a cancellation runs no destructor. Inside a `catch` block, catching one ends the process.
  static bool CancellationCanUnwind() {
#ifdef __cpp_exceptions
    return !std::current_exception();
#else
    return false;
#endif
  }

  static Outcome TooLate(const Specialization& spec) {
    const absl::Status error = absl::DeadlineExceededError(
        "its code was not ready by the deadline; the build goes on in the background, so ask again later");
    return {.reason = Reason::kBuilding, .error = About(spec, error)};
  }

  static Outcome NoWorker(const Specialization& spec) {
    const absl::Status error = absl::UnavailableError(
        "a deadline needs a build in the background, but the queue is full, no thread would take it, or the Cache is "
        "gone; ask again later, or use Get");
    return {.reason = Reason::kQueueFull, .error = About(spec, error)};
  }

  static Outcome WaitsForItself(const Specialization& spec) {
    const absl::Status cycle = absl::FailedPreconditionError(
        "its build is waiting, directly or through others, for the build that asked for it; break the cycle");
    return {.allows_fallback = false, .error = About(spec, cycle)};
  }

  /// Returns the Outcome of the call's own build, where that only filled the store, or looked there and found nothing.
  [[nodiscard]] Outcome NothingLoaded(const Build& build, Decision decision) const {
    if (build.mode == BuildMode::kStoreOnly) return {.error = build.store_error};
    const bool by_policy = decision.action() == Decision::Action::kLoadOnly && !queue_.compiling_forbidden();
    return by_policy ? Outcome{.reason = Reason::kNotStored} : CompilingIsForbidden(build.entry->spec);
  }

  const Clock& clock_;
  BuildQueue& queue_;
  WaitGraph& waits_;
  const BuildSteps steps_;
  BackgroundRunner background_;
  SlowBuildAlarm alarm_;
  const AfterBackgroundBuild after_background_build_;
  std::weak_ptr<Builder> self_;
};

}  // namespace hotforge::detail

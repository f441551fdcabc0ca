#pragma once

#include <unistd.h>

#include <algorithm>
#include <concepts>
#include <hotforge/detail/build/builder.hpp>
#include <hotforge/detail/build/warm_up_run.hpp>
#include <hotforge/detail/dispatch/core.hpp>
#include <hotforge/detail/dispatch/form_tracker.hpp>
#include <hotforge/detail/dispatch/tuner.hpp>
#include <hotforge/detail/host/caller_state.hpp>
#include <hotforge/detail/host/fence.hpp>
#include <hotforge/detail/host/mutex.hpp>
#include <hotforge/detail/process/main_thread_exit.hpp>
#include <hotforge/detail/process/process_hooks.hpp>
#include <hotforge/detail/process/thread_exit.hpp>
#include <hotforge/detail/report/dropped_counts.hpp>
#include <hotforge/detail/report/reporter.hpp>
#include <hotforge/detail/residency/catalog.hpp>
#include <memory>
#include <utility>
#include <vector>

namespace hotforge::detail {

/// Owns a cache's lock and its parts, and passes each request to the part that does it. It is thread-safe. No user code
/// runs under the lock, not even a destructor.
class __attribute__((visibility("hidden"))) CoreImpl final : public Core,
                                                             public ProcessMember,
                                                             public std::enable_shared_from_this<CoreImpl> {
 public:
  static std::shared_ptr<CoreImpl> Create(std::unique_ptr<const Decider> decider, Options options) {
    // An executor may run or destroy a task, which is this binary's code, at any time after the cache is gone.
    if (options.executor) NeverUnloadThisBinary();
    auto core = std::make_shared<CoreImpl>(std::move(decider), std::move(options));
    core->builder_.SetOwner(core);
    core->hooks_.Add(core);
    return core;
  }

  CoreImpl(std::unique_ptr<const Decider> decider, Options options)
      : Core(options.clock ? options.clock : std::make_shared<const Clock>()),
        decider_(std::move(decider)),
        options_(std::move(options)),
        reporter_(options_),
        catalog_(options_),
        queue_(mutex_, catalog_, mutable_limits(), WaitGraph::Get()),
        builder_(options_, clock(), mutex_, catalog_, queue_, reporter_, std::move(options_.executor),
                 ProcessHooks::AfterBackgroundBuild),
        tuner_(mutex_, catalog_, builder_, reporter_) {}
  ~CoreImpl() { hooks_.Remove(this); }

  std::shared_ptr<ProgramState> AddProgram(ProgramSetup setup) override {
    auto program = std::make_shared<ProgramState>(readers_need_fence_);
    program->declaration = std::make_shared<const Declaration>(std::move(setup.declaration));
    program->compiler = std::move(setup.compiler);
    program->compiles_in_another_process = program->compiler->compiles_in_another_process();
    program->store = setup.can_be_stored && setup.options.use_store ? options_.store.get() : nullptr;
    program->store_namespace = options_.store_namespace;
    program->has_fallback = setup.has_fallback;
    program->candidates = Candidates(std::move(setup.tuned));
    program->has_queued_timer = setup.has_queued_timer;
    program->core = this;
    program->decider = decider_.get();
    program->unload_guard = setup.unload_guard;
    program->max_constant_bytes = setup.options.max_constant_bytes.value_or(options_.max_constant_bytes);
    program->time_calls = setup.options.time_calls;
    if (std::ranges::any_of(program->declaration->parameters, &Parameter::widenable)) {
      program->widening = std::make_shared<Widening>(*program->declaration, setup.options.widen_after);
    }
    program->watcher = std::make_shared<FormTracker>(program, std::shared_ptr<Reporter>(shared_from_this(), &reporter_),
                                                     mutex_, clock());
    const Locked lock(mutex_);
    dropped_counts_.NoteDefined(program->declaration->name);
    catalog_.AddProgram(program);
    return program;
  }

  void DropProgram(ProgramState& program) override {
    if (program.unload_guard != nullptr) program.unload_hold.Take(*program.unload_guard);
    Garbage garbage;
    BuildQueue::List cancelled;
    {
      const Locked lock(mutex_);
      cancelled = queue_.CancelQueuedLocked(&program, garbage);
      dropped_counts_.NoteDropped(program.declaration->name, catalog_.DropProgram(program, garbage));
    }
    AwaitLoads(program);
  }

  Reader& AddReader(ProgramState& program, const OwnFrames& own) override {
    const KeptErrno kept;
    Readers& readers = program.index.readers;
    if (!readers.Knows(ThisThread())) {
      main_thread_exit.ArmIfOnMainThread();
      ThreadExit::Remember(weak_from_this(), program.weak_from_this());
    }
    for (bool has_reclaimed = false;; has_reclaimed = true) {
      {
        const Locked lock(mutex_);
        Reader& reader = readers.Add(ThisThread(), own);
        if (has_reclaimed || program.index.retired.empty()) return reader;
      }
      // Code may have been waiting for a call that now seems left. Its destructor is user code, which could take that
      // Reader, so another is chosen afterwards.
      Reclaim(program, [] {});
    }
  }

  void ProtectRemoved(ProgramState& program, EntryBase& entry, Reader& reader) override {
    const KeptErrno kept;
    const Locked lock(mutex_);
    program.index.ProtectRemoved(entry, reader);
  }

  void RemoveThread(ProgramRecord& program, ThreadId thread) override {
    const OwnFrames whole_stack{0, ThreadStack()};
    Garbage garbage;
    const Locked lock(mutex_);
    program.index.readers.NoteLeftCalls(whole_stack);
    program.index.readers.RemoveThreads([thread](ThreadId listed) { return listed == thread; });
    if (!program.index.retired.empty()) Catalog::Reclaim(program, garbage);
  }

  void ReclaimAfter(ProgramState& program, Reader& reader) override {
    Reclaim(program, [&] {
      program.index.readers.left_calls().NoteEnded(reader);
      reader.must_reclaim.store(false);
    });
  }

  Outcome Obtain(ProgramState& program, Specialization spec, Decision decision, Deadline deadline) override {
    const KeptCallerState kept;
    if (program.distrusted.MayHave(KeyAccess::Hash(spec))) KeyAccess::Distrust(spec);
    Form* const form = KeyAccess::FormOf(spec);
    const bool outlasts_call = deadline != kNoDeadline || decision.action() == Decision::Action::kBackground;
    if (form != nullptr && form->outline() == nullptr && outlasts_call) form->ReadAhead();
    Outcome outcome = deadline != kNoDeadline ? builder_.ObtainUntil(program, std::move(spec), deadline)
                                              : builder_.Obtain(program, std::move(spec), decision, BuildMode::kUsual);
    // No build has run, so nothing else reports this error, and a fallback would hide it.
    if (!outcome.error.ok() && program.has_fallback && queue_.MayBeLockedByFork(program)) {
      reporter_.CannotBuild(program.reports, outcome.error);
    }
    return outcome;
  }

  RebuildProgress Rebuild(ProgramState& program, Specialization spec) override {
    return builder_.Rebuild(program, std::move(spec));
  }

  void SetForm(ProgramState& program, Specialization& spec, std::span<const StableArgument> arguments,
               bool must_fit) override {
    const KeptCallerState kept;
    static_cast<FormTracker&>(*program.watcher).SetForm(program, spec, arguments, must_fit);
  }

  void LookAgain(ProgramState& program, std::uint64_t base, std::span<const StableArgument> arguments) override {
    static_cast<FormTracker&>(*program.watcher).LookAgain(program, base, arguments);
  }

  Outcome RouteTrial(ProgramState& program, EntryBase& entry, Reader& reader, Caller caller,
                     Deadline deadline) override {
    const KeptErrno kept;
    return tuner_.Route(program, entry, reader, caller, deadline);
  }

  bool EndTurn(const Outcome& outcome, std::optional<Duration> time, std::unique_ptr<QueuedTimer> timer) override {
    const KeptErrno kept;
    return tuner_.EndTurn(outcome, time, timer);
  }

  std::shared_ptr<EntryBase> BestOtherThan(ProgramState& program, const EntryBase& entry) override {
    return tuner_.BestOtherThan(program, entry);
  }

  void AddWideningExample(ProgramState& program, std::size_t level, std::uint64_t digest,
                          const Widening::Example& example) override {
    const KeptCallerState kept;
    const Locked lock(mutex_);
    program.widening->AddExample(level, digest, example);
  }

  void NoteMegamorphic(ProgramState& program) override {
    const KeptCallerState kept;
    if (program.profile.went_megamorphic.exchange(true)) return;
    reporter_.WentMegamorphic(program.declaration->name, program.profile.compiler_runs.load());
  }

  void NoteConstantWritten(ProgramState& program, std::uint64_t hash, const std::string& member) override {
    const KeptCallerState kept;
    {
      Garbage garbage;
      const Locked lock(mutex_);
      program.distrusted.Add(hash);
      for (const Table* table : {&program.index.exact, &program.index.widened}) {
        for (EntryBase* entry : table->WithHash(hash)) {
          if (entry->state() == EntryState::kReady && !KeyAccess::IsDistrusted(entry->spec))
            catalog_.Remove(*entry, garbage);
        }
      }
    }
    reporter_.ConstantWritten(program.reports, program.declaration->name, member);
  }

  void NoteBoundConstantChanged(ProgramState& program) override {
    const KeptCallerState kept;
    reporter_.BoundConstantChanged(program.reports, program.declaration->name);
  }

  void NoteCostlyLookups(ProgramState& program) override {
    const KeptCallerState kept;
    reporter_.CostlyLookups(program.reports, program.declaration->name);
  }

  absl::Status WarmUp(ProgramState& program, std::span<const Specialization> specs,
                      const WarmUpOptions& options) override {
    const KeptCallerState kept;
    return WarmUpRun(builder_, program, specs, options).Run();
  }

  Stats StatsOf(ProgramState& program) override {
    Stats stats;
    {
      const Locked lock(mutex_);
      stats = Catalog::StatsOf(program);
    }
    stats.megamorphic = IsMegamorphic(program.profile, stats);
    return stats;
  }

  std::vector<ProgramStats> StatsByProgram(Stats& total) override {
    std::vector<std::shared_ptr<ProgramRecord>> programs;
    std::vector<ProgramStats> rows;
    {
      const Locked lock(mutex_);
      total = catalog_.dropped_totals();
      for (const auto& [id, program] : catalog_.programs()) {
        programs.push_back(program);
        rows.push_back({static_cast<const ProgramState&>(*program).declaration->name, Catalog::StatsOf(*program)});
      }
      dropped_counts_.FillIn(rows);
    }
    for (std::size_t i = 0; i < rows.size(); ++i) {
      rows[i].stats.megamorphic = IsMegamorphic(programs[i]->profile, rows[i].stats);
      total += rows[i].stats;
    }
    return rows;
  }

  [[gnu::noinline]] void Clear(ProgramState* only, std::uintptr_t site) override {
    const OwnFrames own = OwnFrames::From(site);
    Garbage garbage;
    BuildQueue::List cancelled;
    const Locked lock(mutex_);
    cancelled = queue_.CancelQueuedLocked(only, garbage);
    const auto clear = [&](ProgramRecord& program) {
      program.index.readers.NoteLeftCalls(own);
      catalog_.Clear(program, garbage);
    };
    if (only != nullptr) return clear(*only);
    for (const auto& [id, program] : catalog_.programs()) clear(*program);
  }

  void Drain() override { builder_.Drain(); }
  void ForbidCompiling(bool forbidden) override { queue_.ForbidCompiling(forbidden); }
  void Close() override {
    if (!builder_.Close(/*at_exit=*/false)) hooks_.KeepUntilExit(shared_from_this());
  }
  void AbandonAtExit() override {
    queue_.Close();
    queue_.Abandon(/*at_exit=*/true);
  }
  void CloseAtExit() override { builder_.Close(/*at_exit=*/true); }

  void BeforeFork() override ABSL_NO_THREAD_SAFETY_ANALYSIS {
    mutex_.Lock();
    reporter_.mutex().Lock();
  }

  void AfterForkInParent() override ABSL_NO_THREAD_SAFETY_ANALYSIS {
    reporter_.mutex().Unlock();
    mutex_.Unlock();
  }

  void AfterForkInChild() override ABSL_NO_THREAD_SAFETY_ANALYSIS {
    for (const auto& [id, program] : catalog_.programs()) {
      program->index.readers.RemoveThreads([](ThreadId thread) { return thread != ThisThread(); });
      // Any owner besides the Catalog and the Registration is lost in the child, so `dlclose` must not wait for it.
      if (program.use_count() > 2) static_cast<ProgramState&>(*program).unload_guard = nullptr;
    }
    builder_.RestartInChildLocked();
    reporter_.mutex().ResetInChild();
    mutex_.ResetInChild();
  }

 private:
  /// Does `first` under the lock, and then frees the program's removed entries that no call is using.
  template <std::invocable First>
  void Reclaim(ProgramState& program, const First& first) {
    const KeptCallerState kept;
    Garbage garbage;
    const Locked lock(mutex_);
    first();
    Catalog::Reclaim(program, garbage);
  }

  /// Waits briefly for a load that began just before the program was dropped. The caller may be about to close a shared
  /// object, after which that load could no longer call `dlsym`. Later builds see that they need not load.
  static void AwaitLoads(const ProgramState& program) {
    const DeferCancellation defer;
    for (int tries = 0; tries < 500 && program.loads_in_progress > 0; ++tries) usleep(200);
  }

  /// Asks the policy whether it would now decline a new signature as megamorphic.
  [[nodiscard]] bool IsMegamorphic(const ProgramProfile& profile, const Stats& stats) const {
    return profile.went_megamorphic.load() &&
           decider_->Ask({.compiles = profile.compiler_runs.load(), .hits = stats.hits}).reason() ==
               Reason::kMegamorphic;
  }

  const std::unique_ptr<const Decider> decider_;
  Options options_;  // It is constant once the executor has been moved out.
  const bool readers_need_fence_ = !EnableProcessFence();
  ProcessHooks& hooks_ = ProcessHooks::Get();
  alignas(kCacheLine) Mutex mutex_;
  Reporter reporter_;
  Catalog catalog_;  // The lock guards it.
  DroppedCounts dropped_counts_;
  BuildQueue queue_;
  Builder builder_;
  const Tuner tuner_;
};

}  // namespace hotforge::detail

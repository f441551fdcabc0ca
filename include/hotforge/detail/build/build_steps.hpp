#pragma once

#include <absl/status/status.h>

#include <hotforge/clock.hpp>
#include <hotforge/detail/base/fail.hpp>
#include <hotforge/detail/build/build_queue.hpp>
#include <hotforge/detail/build/producer.hpp>
#include <hotforge/detail/build/stored_outlines.hpp>
#include <hotforge/detail/build/stored_winner.hpp>
#include <hotforge/detail/host/mutex.hpp>
#include <hotforge/detail/report/reporter.hpp>
#include <hotforge/detail/residency/catalog.hpp>
#include <hotforge/detail/residency/failure.hpp>
#include <hotforge/options.hpp>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace hotforge::detail {

/// Does the work of a build that has been started: produce, publish, save and report, in that order. It is
/// thread-safe, and runs user code only while it holds no lock.
class BuildSteps {
 public:
  BuildSteps(const Options& options, const Clock& clock, Mutex& mutex, Catalog& catalog, BuildQueue& queue,
             Reporter& reporter)
      : options_(options), clock_(clock), mutex_(mutex), catalog_(catalog), queue_(queue), reporter_(reporter) {}

  /// `runner` is null if a caller is running the build.
  void Run(Build& build, const BackgroundRunner* runner) const {
    const BuildableProgram& program = *build.program;
    if (build.mode == BuildMode::kWinner) return StoreWinner(build);
    absl::Status status = Guarded([&] { return FindOutline(build); });
    if (status.ok() && build.starts_tuning && program.candidates.is_tuned() && program.store != nullptr &&
        YieldsToWinner(build))
      return;
    Producer producer(build, clock_, runner);
    if (status.ok())
      status = Guarded([&] { return program.compiler->Fill(*build.entry, producer, build.cancellation); });
    // A load-only build that found nothing publishes nothing, so `BuildQueue::Finish` removes its pending entry.
    if (producer.origin() == Producer::Origin::kNowhere) {
      FinishWithStore(build, producer, /*succeeded=*/false);
      return LookForAnotherCandidate(build);
    }
    // Nor does a cancelled one in the background. Any caller that was waiting for it starts its own.
    if (build.background && build.cancellation.is_requested() && absl::IsCancelled(status)) return producer.Unlock();

    const Duration now = clock_.Now();
    Result result{status, producer.origin() == Producer::Origin::kStore, now, now - build.started - producer.waited()};
    if (Form* form = KeyAccess::FormOf(build.entry->spec)) form->paid_at = now + kBuildsToPay * result.time;
    Publish(build, result, producer.loads());
    // This comes after publishing, so that no other caller waits for the store.
    FinishWithStore(build, producer, status.ok());
    Report(build, result);
  }

 private:
  /// What one step leaves for the later ones.
  struct Result {
    absl::Status status;
    bool from_store;
    Duration ended;
    Duration time;           // It leaves out any wait for another process, or for a good moment to load.
    bool drops_out = false;  // It failed, and another candidate will serve its signature.
    Stats program_totals{};
    std::vector<std::pair<Specialization, std::size_t>> evicted{};  // Each has its bytes. Only an observer needs them.
  };

  static constexpr int kBuildsToPay = 3;

  /// Gives the Form of `Stable` arguments its outline, from the store or else from the backend. A build that may only
  /// load can leave the form without, and no record is then found.
  absl::Status FindOutline(Build& build) const {
    const BuildableProgram& program = *build.program;
    Form* const form = KeyAccess::FormOf(build.entry->spec);
    if (form == nullptr || form->outline() != nullptr) return absl::OkStatus();
    const std::unique_ptr<LiveMemory> memory = form->TakeMemory();
    StoredOutlines stored(program, build.entry->spec);
    const bool may_be_stored = program.store != nullptr && KeyAccess::ProfileOf(build.entry->spec) == nullptr;
    std::optional<Outline> outline = may_be_stored ? stored.Find(*memory) : std::nullopt;
    if (!outline && build.mode != BuildMode::kLoadOnly) {
      absl::StatusOr<Outline> explored = program.compiler->Explore(build.entry->spec, *memory, build.cancellation);
      if (!explored.ok()) return explored.status();
      outline = *std::move(explored);
      if (program.store != nullptr) stored.Add(*outline);
    }
    if (outline) form->SetOutline(*std::move(outline));
    ReportStoreErrors(build, stored.errors());
    return absl::OkStatus();
  }

  void StoreWinner(Build& build) const {
    StoredWinner stored(*build.program, build.entry->spec);
    stored.Put();
    ReportStoreErrors(build, stored.errors());
  }

  /// Ends the signature's search if the store has its result. It returns true if that is another candidate.
  bool YieldsToWinner(Build& build) const {
    StoredWinner stored(*build.program, build.entry->spec);
    const std::optional<Choice> winner = stored.Get();
    ReportStoreErrors(build, stored.errors());
    Garbage garbage;
    const Locked lock(mutex_);
    if (!winner || !IsInTable(build) || EntriesOfSignature(*build.program, *build.entry).size() > 1) return false;
    build.entry->tuning->Adopt(*winner);
    if (winner != build.entry->choice) queue_.WithdrawLocked(build, winner, garbage);
    return winner != build.entry->choice;
  }

  /// While compiling is forbidden, any candidate that is stored will do.
  void LookForAnotherCandidate(Build& build) const {
    Garbage garbage;
    const Locked lock(mutex_);
    if (queue_.compiling_forbidden()) DropOutLocked(build, /*may_pass=*/true, garbage);
  }

  static bool IsInTable(const Build& build) { return !build.is_duplicate && !build.superseded; }

  /// A failure is published only if no other candidate can serve the signature. The caller holds the lock.
  bool DropOutLocked(Build& build, bool may_pass, Garbage& garbage) const {
    BuildableProgram& program = *build.program;
    if (!program.candidates.is_tuned() || !IsInTable(build)) return false;
    Tuning& tuning = *build.entry->tuning;
    tuning.DropOut(build.entry->choice, may_pass);
    const bool is_alone = EntriesOfSignature(program, *build.entry).size() == 1;
    const std::optional<Choice> successor = is_alone ? tuning.Restart(program.candidates) : std::nullopt;
    if (is_alone && !successor) return false;
    queue_.WithdrawLocked(build, successor, garbage);
    program.profile.cold_times.Remove(build.entry->hash);  // That time has paid for this build.
    return true;
  }

  void Publish(Build& build, Result& result, bool loaded) const {
    BuildableProgram& program = *build.program;
    const bool ok = result.status.ok();
    build.entry->rebuild_cost = result.time;
    if (!ok) build.entry->failure = About(build.entry->spec, result.status);
    Stats counts{.compile_time = result.from_store ? Duration() : result.time, .time_spent = result.time};
    ++(result.from_store ? counts.store_hits : ok ? counts.compiles : counts.failures);

    Garbage garbage;
    {
      const Locked lock(mutex_);
      result.program_totals = catalog_.Count(program, counts);
      if (ok) (result.from_store ? program.profile.load_time : program.profile.compile_time).Add(result.time);
      if (!result.from_store) program.profile.compiler_runs.fetch_add(1, std::memory_order_relaxed);
      if (ok && !loaded) return;  // There is no code to publish.
      if (ok && build.entry->tuning) build.entry->tuning->NoteBuilt(build.entry->choice);
      result.drops_out = !ok && DropOutLocked(build, IsTransient(result.status), garbage);
      const bool may_pass =
          IsTransient(result.status) || (build.entry->tuning && build.entry->tuning->some_failure_may_pass());
      if (!ok && !result.drops_out && may_pass) ScheduleRetry(*build.entry, options_, result.ended);
      if (!result.drops_out) queue_.PublishLocked(build, ok ? EntryState::kReady : EntryState::kFailed, garbage);
    }
    if (!options_.observer) return;
    // Keeping the entries themselves until they are reported could hold up the closing of a shared object.
    for (const auto& victim : garbage.evicted) result.evicted.emplace_back(victim->spec, victim->bytes);
  }

  /// Saves newly compiled code, releases the store's lock, and reports the store's errors.
  void FinishWithStore(Build& build, Producer& producer, bool succeeded) const {
    if (!producer.has_store()) return;
    EntryBase& entry = *build.entry;
    const bool kept = succeeded && producer.Save();
    producer.Unlock();
    const std::vector<absl::Status>& errors = producer.errors();
    if (!kept && producer.origin() == Producer::Origin::kCompiler) {
      build.store_error = About(
          entry.spec, errors.empty() ? absl::FailedPreconditionError(
                                           "the store did not keep it; check that it is not read_only, and has room")
                                     : errors.back());
    }
    if (kept) {
      const Locked lock(mutex_);
      entry.rebuild_cost -= producer.emit_time();  // After an eviction, it would only be loaded.
    }
    ReportStoreErrors(build, errors);
  }

  void ReportStoreErrors(Build& build, const std::vector<absl::Status>& errors) const {
    if (errors.empty()) return;
    {
      const Locked lock(mutex_);
      catalog_.Count(*build.program, {.store_errors = errors.size()});
    }
    for (const absl::Status& error : errors) reporter_.StoreFailed({build.entry->spec, error});
  }

  void Report(Build& build, const Result& result) const {
    BuildableProgram& program = *build.program;
    const EntryBase& entry = *build.entry;
    const Duration started = result.ended - result.time;
    if (result.status.ok()) {
      const Stats& totals = result.program_totals;
      reporter_.Built(program.reports,
                      {entry.spec, started, result.time, result.from_store, totals.compiles, totals.compile_time, {}},
                      entry.bytes, entry.warning);
    } else {
      const bool falls_back = program.has_fallback && build.mode != BuildMode::kStoreOnly;
      reporter_.Failed(program.reports, {entry.spec, entry.failure, started, result.time, IsTransient(result.status)},
                       std::string(result.status.message()), falls_back, result.drops_out);
    }
    for (const auto& [spec, bytes] : result.evicted) reporter_.Evicted({spec, result.ended, bytes});
  }

  const Options& options_;
  const Clock& clock_;
  Mutex& mutex_;  // It guards the catalog.
  Catalog& catalog_;
  BuildQueue& queue_;
  Reporter& reporter_;
};

}  // namespace hotforge::detail

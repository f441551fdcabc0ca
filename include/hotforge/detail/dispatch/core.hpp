#pragma once

#include <absl/status/status.h>

#include <cstddef>
#include <cstdint>
#include <hotforge/clock.hpp>
#include <hotforge/declaration.hpp>
#include <hotforge/detail/build/build_limits.hpp>
#include <hotforge/detail/build/deadline.hpp>
#include <hotforge/detail/build/outcome.hpp>
#include <hotforge/detail/dispatch/program_state.hpp>
#include <hotforge/options.hpp>
#include <hotforge/policy.hpp>
#include <hotforge/stats.hpp>
#include <hotforge/warm_up.hpp>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace hotforge::detail {

/// Says which of Program's functions is asking for code.
enum class Caller : std::uint8_t { kCall, kTryGet, kGet };

/// What `Cache::Define` knows of a new program.
struct ProgramSetup {
  Declaration declaration;
  std::shared_ptr<const Compiler> compiler;
  ProgramOptions options;
  bool has_fallback;
  bool can_be_stored;
  UnloadGuard* unload_guard = nullptr;
  std::vector<TunedParameter> tuned{};
  bool has_queued_timer = false;
};

/// A cache without its types, which the Cache and its Programs share. It is thread-safe. Each virtual function may take
/// the cache's lock, so the usual hit and the usual declined call use none of them. Those that a call uses leave
/// `errno` and the floating-point flags as they were.
///
/// This is only the interface, and CoreImpl puts the parts together. A file that calls programs therefore compiles none
/// of the code that builds or evicts, and that code always runs in the binary that made the cache.
class Core {
 public:
  Core(const Core&) = delete;
  Core& operator=(const Core&) = delete;

  [[nodiscard]] const Clock& clock() const { return *clock_; }
  [[nodiscard]] const BuildLimits& limits() const { return limits_; }

  virtual std::shared_ptr<ProgramState> AddProgram(ProgramSetup setup) = 0;
  virtual void DropProgram(ProgramState& program) = 0;

  /// Gives the calling thread a Reader, because `Readers::Find` gave none.
  virtual Reader& AddReader(ProgramState& program, const OwnFrames& own) = 0;
  virtual void ProtectRemoved(ProgramState& program, EntryBase& entry, Reader& reader) = 0;  // See EntryIndex.
  /// Frees the removed entries that were waiting for the call that held `reader`.
  virtual void ReclaimAfter(ProgramState& program, Reader& reader) = 0;
  /// Carries out a decision to build; see Builder.
  virtual Outcome Obtain(ProgramState& program, Specialization spec, Decision decision, Deadline deadline) = 0;
  virtual RebuildProgress Rebuild(ProgramState& program, Specialization spec) = 0;
  // These are the FormTracker's functions of the same names.
  virtual void SetForm(ProgramState& program, Specialization& spec, std::span<const StableArgument> arguments,
                       bool must_fit) = 0;
  virtual void LookAgain(ProgramState& program, std::uint64_t base, std::span<const StableArgument> arguments) = 0;

  // These are the Tuner's `Route`, `EndTurn` and `BestOtherThan`.
  virtual Outcome RouteTrial(ProgramState& program, EntryBase& entry, Reader& reader, Caller caller,
                             Deadline deadline) = 0;
  virtual bool EndTurn(const Outcome& outcome, std::optional<Duration> time, std::unique_ptr<QueuedTimer> timer) = 0;
  virtual std::shared_ptr<EntryBase> BestOtherThan(ProgramState& program, const EntryBase& entry) = 0;
  virtual void AddWideningExample(ProgramState& program, std::size_t level, std::uint64_t digest,
                                  const Widening::Example& example) = 0;
  virtual void NoteMegamorphic(ProgramState& program) = 0;
  /// Drops the code of the signature with that hash, and has its later code check each constant before it is used.
  virtual void NoteConstantWritten(ProgramState& program, std::uint64_t hash, const std::string& member) = 0;
  virtual void NoteBoundConstantChanged(ProgramState& program) = 0;
  virtual void NoteCostlyLookups(ProgramState& program) = 0;

  // The public functions of the same names in Cache and Program say what these do.
  virtual absl::Status WarmUp(ProgramState& program, std::span<const Specialization> specs,
                              const WarmUpOptions& options) = 0;
  virtual Stats StatsOf(ProgramState& program) = 0;
  virtual std::vector<ProgramStats> StatsByProgram(Stats& total) = 0;
  virtual void Drain() = 0;
  /// Null stands for every program. `site` is the frame of a CallSite.
  virtual void Clear(ProgramState* only, std::uintptr_t site) = 0;
  virtual void ForbidCompiling(bool forbidden) = 0;
  /// Is called by the destructor of the Cache.
  virtual void Close() = 0;

 protected:
  explicit Core(std::shared_ptr<const Clock> clock) : clock_(std::move(clock)) {}
  ~Core() = default;

  BuildLimits& mutable_limits() { return limits_; }

 private:
  const std::shared_ptr<const Clock> clock_;
  BuildLimits limits_;
};

}  // namespace hotforge::detail

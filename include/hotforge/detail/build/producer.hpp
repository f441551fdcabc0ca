#pragma once

#include <absl/cleanup/cleanup.h>
#include <absl/functional/function_ref.h>
#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <cstdint>
#include <hotforge/clock.hpp>
#include <hotforge/detail/base/fail.hpp>
#include <hotforge/detail/build/background_runner.hpp>
#include <hotforge/detail/build/build.hpp>
#include <hotforge/detail/build/compiler.hpp>
#include <hotforge/detail/build/identity.hpp>
#include <hotforge/detail/build/outcome.hpp>
#include <hotforge/detail/host/cancellation.hpp>
#include <hotforge/store.hpp>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace hotforge::detail {

/// Produces one build's artifact, from the store or else from the compiler, and afterwards saves what was compiled. An
/// error from the store never fails the build; it is only noted. Only the thread that runs the build may use it.
class Producer final : public ArtifactSource {
 public:
  /// The origin is `kNowhere` if a load-only build found nothing in the store.
  enum class Origin : std::uint8_t { kCompiler, kStore, kNowhere };

  Producer(const Build& build, const Clock& clock, const BackgroundRunner* runner)
      : build_(build),
        program_(*build.program),
        spec_(build.entry->spec),
        store_(program_.store),
        clock_(clock),
        runner_(runner),
        mode_(build.mode) {}

  [[nodiscard]] bool has_store() const override { return store_ != nullptr; }
  [[nodiscard]] bool loads() const override { return mode_ != BuildMode::kStoreOnly; }

  bool MayWaitToLoad() override {
    if (waiting_since_) {
      const Duration now = clock_.Now();
      waited_ += now - std::exchange(*waiting_since_, now);
    }
    if (runner_ == nullptr || build_.waiters > 0 || build_.cancellation.is_requested() || program_.dropped)
      return false;
    if (!waiting_since_) {
      // Neither other processes nor this cache's other builds should have to wait too.
      if (!record_.artifact.empty()) Save();
      Unlock();
      aside_ = runner_->StepAside();
      waiting_since_ = clock_.Now();
    }
    return true;
  }

  absl::Status Supply(const Fields& fingerprint, const Fields& target, Emit emit, Load load) override {
    if (has_store()) {
      record_.identity = IdentityOf(spec_, fingerprint, target, program_.store_namespace);
      if (const auto fetched = Fetch(load)) return *fetched;
      if (mode_ == BuildMode::kLoadOnly) {
        origin_ = Origin::kNowhere;
        return absl::OkStatus();
      }
      // Whoever held the lock has probably stored the code. After an error, a second look would only repeat it.
      // A duplicate takes no lock, since the build that it could not wait for is holding it.
      const bool first_look_was_clean = errors_.empty();
      const bool look_again = !build_.is_duplicate && TakeLock() && first_look_was_clean;
      if (const auto fetched = look_again ? Fetch(load) : std::nullopt) return *fetched;
    }
    const Duration started = clock_.Now();
    absl::StatusOr<Artifact> artifact = emit();
    if (!artifact.ok()) return artifact.status();
    record_.compile_time = clock_.Now() - started;
    record_.artifact = *std::move(artifact);
    return LoadIfWanted(load, record_.artifact);
  }

  /// Writes what a successful `Supply` compiled, and releases the store's lock. It returns true if the store kept it.
  bool Save() {
    if (!has_store() || origin_ != Origin::kCompiler) return false;
    if (std::exchange(has_saved_, true)) return kept_;
    record_.name = spec_.name();
    record_.specialization = spec_.ToString();
    Try([&] {
      const absl::StatusOr<bool> result = store_->Put(record_);
      kept_ = result.value_or(false);
      return result.status();
    });
    Unlock();
    return kept_;
  }

  void Unlock() {
    const DeferCancellation defer;
    lock_.reset();
  }

  [[nodiscard]] Origin origin() const { return origin_; }
  [[nodiscard]] Duration emit_time() const { return record_.compile_time; }
  /// Returns the time spent waiting for the store's lock, while another process compiled, or in `MayWaitToLoad`.
  [[nodiscard]] Duration waited() const { return waited_; }
  [[nodiscard]] const std::vector<absl::Status>& errors() const { return errors_; }

 private:
  void Try(absl::FunctionRef<absl::Status()> step) {
    if (absl::Status status = Guarded(step); !status.ok()) errors_.push_back(std::move(status));
  }

  /// A program that has been dropped needs no code. Its shared object may be being closed, and a load that called
  /// `dlsym` would then wait for the loader's lock while the loader waited for this build.
  absl::Status LoadIfWanted(Load load, const Artifact& artifact) {
    ++program_.loads_in_progress;
    const absl::Cleanup done = [this] {
      --program_.loads_in_progress;
      waiting_since_.reset();
      aside_.reset();
    };
    if (program_.dropped || build_.skip_loading) mode_ = BuildMode::kStoreOnly;
    return loads() ? load(artifact) : absl::OkStatus();
  }

  /// Looks in the store, and loads what it finds. It returns the build's status, or nothing if a compile is needed.
  std::optional<absl::Status> Fetch(Load load) {
    Store::Lookup found;
    Try([&] {
      found = store_->Get(record_.identity);
      return absl::OkStatus();
    });
    errors_.insert(errors_.end(), found.errors.begin(), found.errors.end());
    if (!found.record) return std::nullopt;
    const Artifact& artifact = found.record->artifact;
    const absl::Status status = Guarded([&] { return LoadIfWanted(load, artifact); });
    if (status.ok()) origin_ = Origin::kStore;
    // Running out of memory, or a ruined device, is not the record's fault, and new code would fare no better.
    if (status.ok() || (IsTransient(status) && !absl::IsUnknown(status))) {
      Unlock();
      return status;
    }
    errors_.push_back(absl::DataLossError("stored code did not load: " + std::string(status.message())));
    return std::nullopt;
  }

  /// Waits until no other process is compiling this key. It returns false only if the store has no locks, and not if
  /// locking failed.
  bool TakeLock() {
    const Duration started = clock_.Now();
    bool has_locks = true;
    Try([&] {
      auto lock = store_->Lock(record_.identity);
      if (!lock.ok()) return lock.status();
      lock_ = *std::move(lock);
      has_locks = lock_ != nullptr;
      return absl::OkStatus();
    });
    waited_ += clock_.Now() - started;
    return has_locks;
  }

  const Build& build_;
  BuildableProgram& program_;
  const Specialization& spec_;
  Store* store_;
  const Clock& clock_;
  const BackgroundRunner* runner_;  // It is null if a caller is running the build.
  BuildMode mode_;
  Origin origin_ = Origin::kCompiler;
  Record record_;
  std::unique_ptr<StoreLock> lock_;
  bool has_saved_ = false;
  bool kept_ = false;
  Duration waited_{};
  std::optional<Duration> waiting_since_;
  std::shared_ptr<void> aside_;
  std::vector<absl::Status> errors_;
};

}  // namespace hotforge::detail

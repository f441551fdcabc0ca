#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <cstdint>
#include <hotforge/clock.hpp>
#include <hotforge/detail/fail.hpp>
#include <hotforge/detail/identity.hpp>
#include <hotforge/store.hpp>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace hotforge::detail {

enum class BuildMode : std::uint8_t {
  kUsual,
  kLoadOnly,   // Never runs the compiler.
  kStoreOnly,  // Never loads, so the code may be for another machine.
};

/// Gets one build its artifact, from the store or else from the compiler. For the building thread only.
class Production {
 public:
  enum class Origin : std::uint8_t { kCompiler, kStore, kNowhere };

  using Emit = absl::FunctionRef<absl::StatusOr<Artifact>()>;
  using Load = absl::FunctionRef<absl::Status(const Artifact&)>;

  /// `store` may be null.
  Production(Store* store, const std::string& name_space, const Clock& clock, BuildMode mode)
      : store_(store), name_space_(name_space), clock_(clock), mode_(mode) {}

  [[nodiscard]] bool has_store() const { return store_ != nullptr; }

  /// The fields are needed only with a store.
  absl::Status Run(const Specialization& spec, const Fields& fingerprint, const Fields& target, Emit emit, Load load) {
    if (has_store()) {
      record_.identity = IdentityOf(spec, fingerprint, target, name_space_);
      if (const auto fetched = Fetch(load)) return *fetched;
      if (mode_ == BuildMode::kLoadOnly) {
        origin_ = Origin::kNowhere;
        return absl::OkStatus();
      }
      // Whoever held the lock has probably stored the code. After an error, a second look would only repeat it.
      const bool first_look_was_clean = errors_.empty();
      if (const auto fetched = TakeLock() && first_look_was_clean ? Fetch(load) : std::nullopt) return *fetched;
    }
    const Duration started = clock_.Now();
    absl::StatusOr<Artifact> artifact = emit();
    if (!artifact.ok()) return artifact.status();
    record_.compile_time = clock_.Now() - started;
    record_.artifact = *std::move(artifact);
    return mode_ == BuildMode::kStoreOnly ? absl::OkStatus() : load(record_.artifact);
  }

  /// Writes what a successful `Run` compiled, and lets other processes go on. True if the store kept it.
  bool Save(const Specialization& spec) {
    if (!has_store() || origin_ != Origin::kCompiler) return false;
    record_.name = spec.name();
    record_.specialization = spec.ToString();
    bool kept = false;
    Try([&] {
      const absl::StatusOr<bool> result = store_->Put(record_);
      kept = result.value_or(false);
      return result.status();
    });
    Unlock();
    return kept;
  }

  void Unlock() { lock_.reset(); }

  [[nodiscard]] Origin origin() const { return origin_; }
  [[nodiscard]] Duration emit_time() const { return record_.compile_time; }
  /// Spent while another process compiled.
  [[nodiscard]] Duration waited() const { return waited_; }
  [[nodiscard]] const std::vector<absl::Status>& errors() const { return errors_; }

 private:
  void Try(absl::FunctionRef<absl::Status()> step) {
    if (absl::Status status = Guarded(step); !status.ok()) errors_.push_back(std::move(status));
  }

  /// The build's outcome, if the store settles it.
  std::optional<absl::Status> Fetch(Load load) {
    Store::Lookup found;
    Try([&] {
      found = store_->Get(record_.identity);
      return absl::OkStatus();
    });
    errors_.insert(errors_.end(), found.errors.begin(), found.errors.end());
    if (!found.record) return std::nullopt;
    const Artifact& artifact = found.record->artifact;
    const absl::Status status =
        mode_ == BuildMode::kStoreOnly ? absl::OkStatus() : Guarded([&] { return load(artifact); });
    if (status.ok()) origin_ = Origin::kStore;
    // Running out of memory, or a ruined device, is not the record's fault, and new code would fare no better.
    if (status.ok() || (MayPass(status) && !absl::IsUnknown(status))) {
      Unlock();
      return status;
    }
    errors_.push_back(absl::DataLossError("stored code did not load: " + std::string(status.message())));
    return std::nullopt;
  }

  /// False if the store has no locks.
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
    waited_ = clock_.Now() - started;
    return has_locks;
  }

  Store* store_;
  const std::string& name_space_;
  const Clock& clock_;
  BuildMode mode_;
  Origin origin_ = Origin::kCompiler;
  Record record_;
  std::unique_ptr<StoreLock> lock_;
  Duration waited_{};
  std::vector<absl::Status> errors_;
};

}  // namespace hotforge::detail

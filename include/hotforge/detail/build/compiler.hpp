#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <hotforge/backend.hpp>
#include <hotforge/entry.hpp>
#include <hotforge/specialization.hpp>
#include <memory>
#include <utility>
#include <vector>

namespace hotforge::detail {

/// Gets a persistent backend its artifact, from a store or else from the compiler. The Producer implements it, and only
/// the thread that runs the build uses it.
class ArtifactSource {
 public:
  using Emit = absl::FunctionRef<absl::StatusOr<Artifact>()>;
  using Load = absl::FunctionRef<absl::Status(const Artifact&)>;

  [[nodiscard]] virtual bool has_store() const = 0;
  /// It is false for a build that only fills the store.
  [[nodiscard]] virtual bool loads() const = 0;

  /// Says whether nobody needs the code yet. A backend may ask again and again from within `load`.
  virtual bool MayWaitToLoad() = 0;

  /// Passes a stored artifact to `load`, or else the one that `emit` makes. The fields are needed only with a store.
  virtual absl::Status Supply(const Fields& fingerprint, const Fields& target, Emit emit, Load load) = 0;

 protected:
  ~ArtifactSource() = default;
};

template <PersistentBackend B>
absl::StatusOr<Artifact> EmitArtifact(const B& backend, UnitOf<B>& unit, const Specialization& spec,
                                      [[maybe_unused]] const Cancellation& cancellation) {
  if constexpr (EmitsWith<B, Cancellation>) {
    return backend.Emit(unit, spec, cancellation);
  } else {
    return backend.Emit(unit, spec);
  }
}

template <PersistentBackend B>
absl::StatusOr<typename B::Executable> LoadArtifact(
    const B& backend, const Artifact& artifact, const Specialization& spec, const UnitOf<B>& unit,
    [[maybe_unused]] absl::FunctionRef<bool()> may_wait = [] { return false; }) {
  if constexpr (LoadsWith<B, UnitOf<B>, absl::FunctionRef<bool()>>) {
    return backend.Load(artifact, spec, unit, may_wait);
  } else if constexpr (LoadsWith<B, UnitOf<B>>) {
    return backend.Load(artifact, spec, unit);
  } else {
    return backend.Load(artifact, spec);
  }
}

/// A backend together with one program's source, with their types hidden so that the code for a miss is not a template.
/// It is thread-safe. Every entry that it makes keeps it alive.
class Compiler : public std::enable_shared_from_this<Compiler> {
 public:
  virtual ~Compiler() = default;

  [[nodiscard]] virtual std::shared_ptr<EntryBase> NewEntry(Specialization spec) const = 0;

  /// Gives an entry from `NewEntry` its executable, unless `artifacts` chooses to load nothing.
  virtual absl::Status Fill(EntryBase& entry, ArtifactSource& artifacts, const Cancellation& cancellation) const = 0;

  [[nodiscard]] virtual bool compiles_in_another_process() const = 0;

  /// Finds what steers the code in the `Stable` arguments of the key's Form. Most backends find nothing.
  virtual absl::StatusOr<Outline> Explore(const Specialization& spec, LiveMemory& memory,
                                          const Cancellation& cancellation) const = 0;

  /// Gives the backend's part of the identity that the code for `spec` would have.
  virtual absl::Status Describe(const Specialization& spec, Fields& fingerprint, Fields& target) const = 0;
};

/// Implements Compiler for the backend `B`. It calls `Compile`, or else `Lower`, `Emit` and `Load`. It is immutable.
template <Backend B>
class CompilerFor final : public Compiler {
 public:
  CompilerFor(std::shared_ptr<const B> backend, typename B::Source source)
      : backend_(std::move(backend)), source_(std::move(source)) {}

  [[nodiscard]] std::shared_ptr<EntryBase> NewEntry(Specialization spec) const override {
    return std::make_shared<Entry<B>>(shared_from_this(), std::move(spec));
  }

  absl::Status Fill(EntryBase& entry, ArtifactSource& artifacts,
                    [[maybe_unused]] const Cancellation& cancellation) const override {
    if constexpr (PersistentBackend<B>) {
      auto unit = backend_->Lower(source_, entry.spec);
      if (!unit.ok()) return unit.status();
      const bool has_store = artifacts.has_store();
      return artifacts.Supply(
          has_store ? Fields(backend_->Fingerprint(*unit)) : Fields(),
          has_store ? Fields(backend_->Target()) : Fields(),
          [&]() -> absl::StatusOr<Artifact> {
            if (absl::Status status = artifacts.loads() ? CheckCanLoad() : absl::OkStatus(); !status.ok())
              return status;
            return EmitArtifact(*backend_, *unit, entry.spec, cancellation);
          },
          [&](const Artifact& artifact) {
            const auto may_wait = [&] { return artifacts.MayWaitToLoad(); };
            return Install(LoadArtifact(*backend_, artifact, entry.spec, *unit, may_wait), entry);
          });
    } else if constexpr (CompilesWith<B, Cancellation>) {
      return Install(backend_->Compile(source_, entry.spec, cancellation), entry);
    } else {
      return Install(backend_->Compile(source_, entry.spec), entry);
    }
  }

  [[nodiscard]] bool compiles_in_another_process() const override {
    if constexpr (requires { backend_->CompilesInAnotherProcess(source_); }) {
      return backend_->CompilesInAnotherProcess(source_);
    } else {
      return false;
    }
  }

  absl::StatusOr<Outline> Explore(const Specialization& spec, [[maybe_unused]] LiveMemory& memory,
                                  [[maybe_unused]] const Cancellation& cancellation) const override {
    if constexpr (requires { backend_->HotforgeExplore(source_, spec, memory, cancellation); }) {
      return backend_->HotforgeExplore(source_, spec, memory, cancellation);
    } else {
      return Outline{std::vector<ObjectOutline>(KeyAccess::FormOf(spec)->arguments.size()), {}};
    }
  }

  absl::Status Describe([[maybe_unused]] const Specialization& spec, [[maybe_unused]] Fields& fingerprint,
                        [[maybe_unused]] Fields& target) const override {
    if constexpr (PersistentBackend<B>) {
      const auto unit = backend_->Lower(source_, spec);
      if (!unit.ok()) return unit.status();
      fingerprint = backend_->Fingerprint(*unit);
      target = backend_->Target();
    }
    return absl::OkStatus();
  }

 private:
  [[nodiscard]] absl::Status CheckCanLoad() const {
    if constexpr (requires { backend_->CheckCanLoad(); }) {
      return backend_->CheckCanLoad();
    } else {
      return absl::OkStatus();
    }
  }

  static absl::Status Install(absl::StatusOr<typename B::Executable> executable, EntryBase& entry) {
    if (!executable.ok()) return executable.status();
    static_cast<Entry<B>&>(entry).Install(*std::move(executable));
    return absl::OkStatus();
  }

  std::shared_ptr<const B> backend_;
  typename B::Source source_;
};

}  // namespace hotforge::detail

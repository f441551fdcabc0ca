#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <hotforge/backend.hpp>
#include <hotforge/detail/production.hpp>
#include <hotforge/entry.hpp>
#include <hotforge/specialization.hpp>
#include <memory>
#include <utility>

namespace hotforge::detail {

template <PersistentBackend B>
absl::StatusOr<typename B::Executable> LoadArtifact(const B& backend, const Artifact& artifact,
                                                    const Specialization& spec, const UnitOf<B>& unit) {
  if constexpr (LoadsWith<B, UnitOf<B>>) {
    return backend.Load(artifact, spec, unit);
  } else {
    return backend.Load(artifact, spec);
  }
}

/// A backend and one source, as the untyped miss path sees them. Thread-safe.
class Compiler : public std::enable_shared_from_this<Compiler> {
 public:
  virtual ~Compiler() = default;

  [[nodiscard]] virtual std::shared_ptr<EntryBase> NewEntry(Specialization spec) const = 0;

  /// Gives an entry from `NewEntry` its executable, unless the production's mode rules that out.
  virtual absl::Status Fill(EntryBase& entry, Production& production) const = 0;
};

template <Backend B>
class CompilerFor final : public Compiler {
 public:
  CompilerFor(std::shared_ptr<const B> backend, typename B::Source source)
      : backend_(std::move(backend)), source_(std::move(source)) {}

  [[nodiscard]] std::shared_ptr<EntryBase> NewEntry(Specialization spec) const override {
    return std::make_shared<Entry<B>>(shared_from_this(), std::move(spec));
  }

  absl::Status Fill(EntryBase& entry, Production& production) const override {
    if constexpr (PersistentBackend<B>) {
      auto unit = backend_->Lower(source_, entry.spec);
      if (!unit.ok()) return unit.status();
      const bool stored = production.has_store();
      return production.Run(
          entry.spec, stored ? Fields(backend_->Fingerprint(*unit)) : Fields(),
          stored ? Fields(backend_->Target()) : Fields(), [&] { return backend_->Emit(*unit, entry.spec); },
          [&](const Artifact& artifact) {
            return Install(LoadArtifact(*backend_, artifact, entry.spec, *unit), entry);
          });
    } else {
      return Install(backend_->Compile(source_, entry.spec), entry);
    }
  }

 private:
  static absl::Status Install(absl::StatusOr<typename B::Executable> executable, EntryBase& entry) {
    if (!executable.ok()) return executable.status();
    static_cast<Entry<B>&>(entry).Install(*std::move(executable));
    return absl::OkStatus();
  }

  std::shared_ptr<const B> backend_;
  typename B::Source source_;
};

}  // namespace hotforge::detail

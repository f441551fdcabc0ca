#pragma once

#include <absl/status/statusor.h>

#include <hotforge/backend.hpp>
#include <hotforge/cpu/executable.hpp>
#include <hotforge/cpu/options.hpp>
#include <hotforge/cpu/source.hpp>
#include <hotforge/specialization.hpp>
#include <memory>

namespace hotforge::cpu {
namespace detail {
struct Lowered;
}  // namespace detail

/// Compiles with LLVM for the CPU. It is cheap to copy, and thread-safe.
class Backend {
 public:
  using Source = cpu::Source;
  using Executable = cpu::Executable;
  using Unit = std::shared_ptr<detail::Lowered>;

  /// Fails on an option out of range, or an unknown target CPU. With `hotforge-cpu-isolated`, only a compile can find
  /// the second.
  static absl::StatusOr<Backend> Create(Options options = {});

  [[nodiscard]] absl::StatusOr<Unit> Lower(const Source& source, const Specialization& spec) const;
  [[nodiscard]] Fields Fingerprint(const Unit& unit) const;
  [[nodiscard]] Fields Target() const;
  [[nodiscard]] absl::StatusOr<Artifact> Emit(Unit& unit, const Specialization& spec) const;
  /// Refuses code that this machine cannot run.
  [[nodiscard]] absl::StatusOr<Executable> Load(const Artifact& artifact, const Specialization& spec,
                                                const Unit& unit) const;

  // These are for the cache, and are not public.
  static absl::Status Check(hotforge::detail::CanLoad);
  [[nodiscard]] bool Check(hotforge::detail::CompilesApart, const Source& source) const;
  [[nodiscard]] absl::StatusOr<Artifact> Emit(Unit& unit, const Specialization& spec,
                                              const hotforge::detail::Abandoned& abandoned) const;

 private:
  struct Shared;
  explicit Backend(std::shared_ptr<const Shared> shared) : shared_(std::move(shared)) {}

  std::shared_ptr<const Shared> shared_;
};

static_assert(PersistentBackend<Backend>);

}  // namespace hotforge::cpu

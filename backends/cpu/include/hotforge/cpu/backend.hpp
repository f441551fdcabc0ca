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

/// Compiles for the CPU with LLVM, in this process or in a child. Give it to a Cache, which calls all of its members
/// but `Create`; see the concept PersistentBackend. It is cheap to copy, and any thread may use it.
class Backend {
 public:
  /// This is what `Cache::Define` takes to say what to compile.
  using Source = cpu::Source;
  /// This is what `Lease::executable` returns.
  using Executable = cpu::Executable;
  /// Carries one build from `Lower` to the later steps. Its contents are private.
  using Unit = std::shared_ptr<detail::Lowered>;

  /// \cond
  static constexpr bool kHotforgeGuardsConstants = true;
  [[nodiscard]] absl::StatusOr<hotforge::detail::Outline> HotforgeExplore(const Source& source,
                                                                          const Specialization& spec,
                                                                          hotforge::detail::LiveMemory& memory,
                                                                          const Cancellation& cancellation) const;
  /// \endcond

  /// Makes a backend. It fails if an option is out of range, or if the target CPU is unknown. With the package
  /// `hotforge-cpu-isolated`, an unknown CPU fails each compile instead.
  static absl::StatusOr<Backend> Create(Options options = {});

  /// Gathers what a compile of this key needs, without optimizing anything. A `FromIr` callback runs here.
  [[nodiscard]] absl::StatusOr<Unit> Lower(const Source& source, const Specialization& spec) const;
  /// Returns the part of a stored record's identity that comes from the source.
  [[nodiscard]] Fields Fingerprint(const Unit& unit) const;
  /// Returns the rest of that identity: the compiler, the processor, and each option that affects code.
  [[nodiscard]] Fields Target() const;
  /// Optimizes the unit and generates machine code, which is the expensive step. Only a compile in a child process can
  /// be cancelled.
  [[nodiscard]] absl::StatusOr<Artifact> Emit(Unit& unit, const Specialization& spec,
                                              const Cancellation& cancellation = {}) const;
  /// Maps the code into this process, and binds it to the host's symbols. It refuses code that this machine cannot run.
  [[nodiscard]] absl::StatusOr<Executable> Load(const Artifact& artifact, const Specialization& spec,
                                                const Unit& unit) const;

  /// Fails if this process is allowed no new executable memory.
  static absl::Status CheckCanLoad();
  /// Says whether this source compiles in a child process.
  [[nodiscard]] bool CompilesInAnotherProcess(const Source& source) const;

 private:
  struct Shared;
  explicit Backend(std::shared_ptr<const Shared> shared) : shared_(std::move(shared)) {}

  std::shared_ptr<const Shared> shared_;
};

static_assert(PersistentBackend<Backend>);

}  // namespace hotforge::cpu

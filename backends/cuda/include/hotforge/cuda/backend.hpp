#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <chrono>
#include <hotforge/backend.hpp>
#include <hotforge/clock.hpp>
#include <hotforge/cuda/device.hpp>
#include <hotforge/cuda/executable.hpp>
#include <hotforge/cuda/source.hpp>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace hotforge::cuda {
namespace detail {

class Compiler;
struct Compiled;
struct Lowered;

}  // namespace detail

/// Holds the CUDA backend's settings, which `Backend::Create` takes. Members may be added.
struct Options {
  /// Names the GPU to compile for, such as `sm_90` or `sm_90a`, or `compute_90` for PTX. Empty means the device's own.
  std::string architecture{};
  /// Gives NVRTC `--use_fast_math`, which implies `contract`. It is off, as in nvcc.
  bool fast_math = false;
  /// Lets `a * b + c` round once, as nvcc does. Turn it off for results that match a CPU's bit for bit.
  bool contract = true;
  /// Adds flags for NVRTC, such as `-DTILE=16`. Flags that read files or set the architecture are refused.
  std::vector<std::string> flags{};
  /// A compile that takes longer fails with `DeadlineExceeded`.
  Duration compile_timeout = std::chrono::minutes(10);
  /// This is 12 or 13 to use that CUDA's NVRTC, or 0 for the newest that suits the driver and the architecture.
  int nvrtc_version = 0;
  /// Runs NVRTC in child processes, so that compiles run in parallel and can be stopped. If `compiler` is empty and no
  /// `hotforge-nvrtc` is found, NVRTC runs in this process all the same.
  bool isolate = true;
  /// Is the path of that program, or a name to look for in `PATH`. Empty means to look in the usual places.
  std::string compiler{};
  /// Says the same of `hotforge-compiler`, which specializes the kernels from `FromKernel`.
  std::string kernel_compiler{};
  /// A build in the background waits for at most this long for the streams to be idle, before its code is loaded.
  Duration max_load_delay = std::chrono::seconds(5);
};

/// Compiles kernels and loads them into one CUDA context, so each context needs its own cache. Give it to a
/// Cache, which calls its steps from `Lower` to `Load`; see the concept PersistentBackend. Any thread may use it.
class Backend {
 public:
  /// This is what `Cache::Define` takes to say what to compile.
  using Source = cuda::Source;
  /// This is what `Lease::executable` returns.
  using Executable = cuda::Executable;
  /// Carries one build from `Lower` to the later steps. Its contents are private.
  using Unit = std::shared_ptr<const detail::Lowered>;

  /// Makes a backend for `device`. Fails if an option is refused, or with `NotFound` if NVRTC is not installed.
  static absl::StatusOr<Backend> Create(const Device& device, Options options = {});
  /// Makes a backend that can compile but not load, for a store-only warm-up. It needs NVRTC but no driver or GPU. The
  /// options must name an architecture.
  static absl::StatusOr<Backend> CreateOffline(Options options);

  /// Gets the source's text and tiling for this key, and works out its constants. It compiles nothing.
  [[nodiscard]] static absl::StatusOr<Unit> Lower(const Source& source, const Specialization& spec);
  /// Returns the part of a stored record's identity that comes from the source, with a digest of its headers.
  [[nodiscard]] Fields Fingerprint(const Unit& unit) const;
  /// Returns the rest of that identity: NVRTC's version, the architecture and the flags.
  [[nodiscard]] Fields Target() const;
  /// Compiles the unit, or fails with `DeadlineExceeded` after `Options::compile_timeout`.
  [[nodiscard]] absl::StatusOr<Artifact> Emit(const Unit& unit, const Specialization& spec,
                                              const Cancellation& cancellation = {}) const;
  /// Loads the code into the context, which waits for running kernels. So while `may_wait` returns true, it first waits
  /// for the streams to be idle. An offline backend cannot load.
  [[nodiscard]] absl::StatusOr<Executable> Load(
      const Artifact& artifact, const Specialization& spec, const Unit& unit,
      absl::FunctionRef<bool()> may_wait = [] { return false; }) const;
  /// Says whether a child process compiles this source.
  [[nodiscard]] bool CompilesInAnotherProcess(const Source& source) const;

 private:
  Backend() = default;
  [[nodiscard]] absl::StatusOr<detail::Compiled> CompileByDeadline(const Unit& unit,
                                                                   const Cancellation& cancellation) const;
  static absl::StatusOr<Backend> Make(std::shared_ptr<detail::Context> context, Options options);

  std::shared_ptr<detail::Context> context_;  // Null if offline.
  std::shared_ptr<detail::Compiler> compiler_;
  Duration compile_timeout_{};
  Duration max_load_delay_{};
};

static_assert(PersistentBackend<Backend>);

}  // namespace hotforge::cuda

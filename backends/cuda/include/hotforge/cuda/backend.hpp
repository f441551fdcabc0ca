#pragma once

#include <absl/status/statusor.h>

#include <hotforge/backend.hpp>
#include <hotforge/cuda/device.hpp>
#include <hotforge/cuda/executable.hpp>
#include <hotforge/cuda/source.hpp>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace hotforge::cuda {
namespace detail {

/// Holds the source text and headers that one compile reads, so that compiling opens no file. It is a plain value.
struct Lowered {
  std::string text;
  std::string kernel;
  bool is_ptx = false;
  std::map<std::string, std::string> headers{};
  int shared_memory_carveout = -1;
};

}  // namespace detail

/// The CUDA backend's settings. Members may be added.
struct Options {
  /// Names the GPU to compile for, such as `sm_90` or `sm_90a`. Empty means the device's own.
  std::string architecture{};
  /// Both are off by default so that results match a CPU's bit for bit. `fast_math` implies `contract`, which lets `a *
  /// b + c` round once.
  bool fast_math = false;
  bool contract = false;
  /// Adds flags for NVRTC, such as `-DTILE=16`. Flags that read files or set the architecture are refused.
  std::vector<std::string> flags{};
};

/// Compiles kernels with NVRTC and loads them into one CUDA context, so each context needs its own cache. Any thread
/// may use it.
class Backend {
 public:
  using Source = cuda::Source;
  using Executable = cuda::Executable;
  using Unit = detail::Lowered;

  /// Makes a backend for `device`. Fails if an option is refused, or with `NotFound` if NVRTC is not installed.
  static absl::StatusOr<Backend> Create(const Device& device, Options options = {});
  /// Makes a backend that can compile but not load, for a store-only warm-up. It needs NVRTC but no driver or GPU. The
  /// options must name an architecture.
  static absl::StatusOr<Backend> CreateOffline(Options options);

  [[nodiscard]] static absl::StatusOr<Unit> Lower(const Source& source, const Specialization& spec);
  [[nodiscard]] Fields Fingerprint(const Unit& unit) const;
  [[nodiscard]] Fields Target() const;
  [[nodiscard]] absl::StatusOr<Artifact> Emit(const Unit& unit, const Specialization& spec) const;
  [[nodiscard]] absl::StatusOr<Executable> Load(const Artifact& artifact, const Specialization& spec) const;

 private:
  Backend() = default;
  static absl::StatusOr<Backend> Make(std::shared_ptr<detail::Context> context, Options options);

  std::shared_ptr<detail::Context> context_;  // Null if offline.
  std::string compiler_;
  std::string architecture_;
  std::vector<std::string> flags_;
};

static_assert(PersistentBackend<Backend>);

}  // namespace hotforge::cuda

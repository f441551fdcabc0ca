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

/// All that one compile reads.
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
  /// Such as `sm_90` or `sm_90a`; empty means the device's.
  std::string architecture{};
  /// Both are off so that results match a CPU's bit for bit. Fast-math implies contraction.
  bool fast_math = false;
  bool contract = false;
  /// More for NVRTC, such as `-DTILE=16`. Those that read files are refused.
  std::vector<std::string> flags{};
};

/// Compiles with NVRTC, and loads into one context; use a cache for each. Thread-safe.
class Backend {
 public:
  using Source = cuda::Source;
  using Executable = cuda::Executable;
  using Unit = detail::Lowered;

  /// The error says what is missing if NVRTC is.
  static absl::StatusOr<Backend> Create(const Device& device, Options options = {});
  /// Needs no driver and loads nothing: for a store-only warm-up. The options must name an architecture.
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

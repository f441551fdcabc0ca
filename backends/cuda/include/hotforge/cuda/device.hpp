#pragma once

#include <absl/status/statusor.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

// The driver's and the runtime's handles point to these, so users need neither's header.
struct CUctx_st;     // NOLINT(readability-identifier-naming)
struct CUevent_st;   // NOLINT(readability-identifier-naming)
struct CUstream_st;  // NOLINT(readability-identifier-naming)

namespace hotforge::cuda {
namespace detail {

class Context;

/// Releases a driver object in its context, unless that context is gone.
struct Release {
  void operator()(void* memory) const;
  void operator()(CUevent_st* event) const;
  std::shared_ptr<Context> context;
};

}  // namespace detail

/// Device memory, freed when destroyed; that waits for the device. Thread-safe as a `unique_ptr` is.
class Buffer {
 public:
  template <class T = void>
  [[nodiscard]] T* data() const {
    return static_cast<T*>(memory_.get());
  }
  [[nodiscard]] std::size_t size() const { return memory_ ? size_ : 0; }

 private:
  friend class Device;
  std::unique_ptr<void, detail::Release> memory_;
  std::size_t size_ = 0;
};

/// One CUDA context. No function here changes which context is current. Copies share it. Thread-safe.
class Device {
 public:
  /// The device's primary context, which the CUDA runtime and PyTorch use too. The error says what is missing if there
  /// is no driver or no such device.
  static absl::StatusOr<Device> Open(int ordinal = 0);
  /// A context of the caller's; null means the current one.
  static absl::StatusOr<Device> Borrow(CUctx_st* context = nullptr);

  [[nodiscard]] CUctx_st* context() const;
  [[nodiscard]] const std::string& name() const;
  /// Such as 90 for sm_90.
  [[nodiscard]] int compute_capability() const;

  [[nodiscard]] absl::StatusOr<Buffer> Allocate(std::size_t bytes) const;

  /// Unloads the modules that no cache, launch or graph needs any more, unless a stream is capturing. Each load does
  /// this too. It may wait for running kernels.
  void Collect() const;

  /// Call it before destroying or resetting the context while objects of this device still exist. They then give
  /// errors, and never pass the driver another of its handles.
  void Abandon() const;

 private:
  friend class Backend;
  friend class Stream;
  explicit Device(std::shared_ptr<detail::Context> context) : context_(std::move(context)) {}

  std::shared_ptr<detail::Context> context_;
};

}  // namespace hotforge::cuda

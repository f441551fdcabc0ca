#pragma once

#include <absl/status/statusor.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

// CUDA's handle types are pointers to these structs. Declaring them here spares users from including CUDA's headers.
struct CUctx_st;     // NOLINT(readability-identifier-naming)
struct CUevent_st;   // NOLINT(readability-identifier-naming)
struct CUstream_st;  // NOLINT(readability-identifier-naming)

namespace hotforge::cuda {
namespace detail {

class Context;
struct Destination;

/// Frees device memory or destroys an event for a `unique_ptr`, on any thread. It does nothing if the driver context
/// has been destroyed.
struct DriverDeleter {
  void operator()(void* memory) const;
  void operator()(CUevent_st* event) const;
  std::shared_ptr<Context> context;
};

/// Returns a number that only this thread's current context has, or nothing if there is none.
std::optional<std::uint64_t> CurrentContextId();

}  // namespace detail

/// Owns device memory. Destroying it frees the memory, which waits for the device. It is as thread-safe as a
/// `unique_ptr`.
class Buffer {
 public:
  /// Returns the device address as a `T*`, which the host must not read through. It is null if the size is 0.
  template <class T = void>
  [[nodiscard]] T* data() const {
    return static_cast<T*>(memory_.get());
  }
  /// Returns the size in bytes, whatever the type of the elements.
  [[nodiscard]] std::size_t size() const { return memory_ ? size_ : 0; }

 private:
  friend class Device;
  std::unique_ptr<void, detail::DriverDeleter> memory_;
  std::size_t size_ = 0;
};

/// Refers to one CUDA context, which its copies share. No function here leaves a different context current than it
/// found. Any thread may use it.
class Device {
 public:
  /// Opens the device's primary context, which the CUDA runtime and PyTorch use too. If there is no driver or no such
  /// device, the error says which.
  static absl::StatusOr<Device> Open(int ordinal = 0);
  /// Wraps a context that the caller owns. Null means this thread's current context.
  static absl::StatusOr<Device> Borrow(CUctx_st* context = nullptr);

  /// Returns the `CUcontext`, for calling the driver yourself.
  [[nodiscard]] CUctx_st* context() const;
  /// Returns the GPU's model, as the driver names it.
  [[nodiscard]] const std::string& name() const;
  /// Returns a number such as 90 for sm_90.
  [[nodiscard]] int compute_capability() const;

  /// Allocates uninitialized device memory at once, outside any stream's order. 0 bytes give an empty Buffer.
  [[nodiscard]] absl::StatusOr<Buffer> Allocate(std::size_t bytes) const;

  /// Unloads the modules that no cache, launch or graph needs any more, unless a stream is capturing. Each load does
  /// this too. It may wait for running kernels.
  void Collect() const;

  /// Call this before destroying or resetting the context while this device's programs, streams or buffers still exist.
  /// They then return errors, and never again pass the context's handles to the driver.
  void Abandon() const;

 private:
  friend class Backend;
  friend class Stream;
  friend struct detail::Destination;
  explicit Device(std::shared_ptr<detail::Context> context) : context_(std::move(context)) {}

  std::shared_ptr<detail::Context> context_;
};

}  // namespace hotforge::cuda

#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <memory>
#include <string>

#include "device_copies.hpp"
#include "driver.hpp"
#include "idle_loads.hpp"
#include "kept_for_good.hpp"
#include "known_streams.hpp"
#include "modules.hpp"

namespace hotforge::cuda::detail {

/// Holds a device's name, versions and launch limits. They are read once, when its Context is made.
struct DeviceProperties {
  std::string name;
  int compute_capability = 0;
  int driver_version = 0;
  int max_shared_bytes = 0;
  std::array<int, 3> max_grid{};
  std::array<int, 3> max_block{};
};

/// Says whether a stream was being captured when it was asked, and into which graph. It is a plain value.
struct CaptureState {
  bool active = false;
  cuuint64_t id = 0;
  CUgraph graph = nullptr;  // Null unless the capture can still succeed.
};

/// Wraps one driver context, and holds what a Device shares with its streams, buffers and executables. Driver calls go
/// through it, so that they run in the right context and fail cleanly once that is destroyed. Any thread may use it.
class Context {
 public:
  /// Returns the Context for `handle`, and makes one if none is alive. All users of a driver context share it, so that
  /// it knows all their streams. If `primary` is set and this succeeds, the Context takes over one of the
  /// caller's references to the primary context.
  static absl::StatusOr<std::shared_ptr<Context>> Create(const Driver& driver, CUcontext handle, bool primary);
  Context(const Driver& table, CUcontext raw) : driver(table), handle(raw) {}
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  /// Returns whether the driver context still exists. Other code can destroy it, and a new one can reuse its address,
  /// so this compares ids, which are never reused.
  [[nodiscard]] bool IsAlive() const {
    unsigned long long current_id = 0;
    if (!destroyed.load() && (driver.cuCtxGetId(handle, &current_id) != CUDA_SUCCESS || current_id != id))
      destroyed.store(true);
    return !destroyed.load();
  }

  /// Runs `call` with this context current, and in the relaxed capture mode, so that captures in progress do not forbid
  /// it. The thread's context and mode are restored afterwards. If the context is destroyed, `call` is not run.
  template <std::invocable Call>
  CUresult CallInContext(const Call& call) const {
    if (!IsAlive()) return CUDA_ERROR_CONTEXT_IS_DESTROYED;
    if (const CUresult result = driver.cuCtxPushCurrent(handle); result != CUDA_SUCCESS) return result;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    driver.cuThreadExchangeStreamCaptureMode(&mode);
    const CUresult result = call();
    driver.cuThreadExchangeStreamCaptureMode(&mode);
    CUcontext popped = nullptr;
    driver.cuCtxPopCurrent(&popped);
    return result;
  }

  /// Does the same, and turns a failure into a Status whose message starts with `action`.
  template <std::invocable Call>
  absl::Status Run(std::string_view action, const Call& call) const {
    return driver.Check(CallInContext(call), action);
  }

  /// Runs `call` with this context current. That is usual on the launch path, and then takes just one cheap check.
  template <std::invocable Call>
  CUresult CallQuickly(const Call& call) const {
    CUcontext current = nullptr;
    driver.cuCtxGetCurrent(&current);
    return current == handle ? call() : CallInContext(call);
  }

  /// Sets `size` bytes at `to` to `value` and then zeros, and waits for that alone. This context must be current.
  CUresult WriteNow(CUdeviceptr to, std::string_view value, std::size_t size) const;

  [[nodiscard]] CaptureState FindCapture(CUstream stream) const;
  /// CUDA does not promise that a graph keeps its kernels' modules loaded, so this gives the graph a reference.
  absl::Status TieToGraph(const CaptureState& capture, const Held& held);

  const Driver& driver;
  CUctx_st* const handle;
  unsigned long long id = 0;
  mutable std::atomic<bool> destroyed{false};  // Set by IsAlive or Device::Abandon, and never cleared.
  DeviceProperties properties;
  KnownStreams streams{*this};
  IdleLoads idle_loads{streams};
  Unloader unloader{*this, streams};
  DeviceCopies copies{*this};
  KeptForGood kept_modules;
  KeptForGood kept_copies;

 private:
  CUresult QueryProperties();

  hotforge::detail::Mutex graph_mutex_;  // Guards changes to a graph, which the streams of one capture share.
  CUdevice device_ = 0;
  int primary_references_ = 0;  // `Create` changes it under its registry's lock.
};

}  // namespace hotforge::cuda::detail

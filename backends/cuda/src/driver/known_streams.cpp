#include "known_streams.hpp"

#include <algorithm>
#include <chrono>

#include "context.hpp"

namespace hotforge::cuda::detail {

using hotforge::detail::Locked;

void KnownStreams::Add(const void* wrapper, CUstream stream) {
  const Locked lock(mutex_);
  streams_.emplace(wrapper, Known{stream});
}

void KnownStreams::AllowCapture(const void* wrapper) {
  const Locked lock(mutex_);
  streams_.at(wrapper).may_capture = true;
}

void KnownStreams::Remove(const void* wrapper) {
  const Locked lock(mutex_);
  CUevent marker = streams_.extract(wrapper).mapped().marker;
  if (marker != nullptr) context_.CallInContext([&] { return context_.driver.cuEventDestroy(marker); });
}

bool KnownStreams::AnyIsCapturing() {
  const Locked lock(mutex_);
  return std::ranges::any_of(streams_, [this](const auto& known) { return IsCapturing(known.second); });
}

bool KnownStreams::AreIdle(CUstream idle) {
  const Locked lock(mutex_);
  return std::ranges::all_of(streams_, [&](auto& known) {
    return known.second.stream == idle || IsNullStream(known.second.stream) || IsIdle(known.second);
  });
}

bool KnownStreams::IsCapturing(const Known& known) const {
  return known.may_capture && context_.FindCapture(known.stream).active;
}

// The stream's user may begin a capture at any moment, and `cuStreamQuery` would spoil that. An event that lands in a
// capture does no harm unless it is queried. So a stream counts as idle if it passes a new event almost at once.
bool KnownStreams::IsIdle(Known& known) const {
  constexpr std::chrono::microseconds kAlmostAtOnce(200);
  const Driver& driver = context_.driver;
  const auto is_pending = [&] { return driver.cuEventQuery(known.marker) == CUDA_ERROR_NOT_READY; };
  return context_.CallInContext([&] {
    if (IsCapturing(known) || (known.is_marked && is_pending())) return CUDA_ERROR_NOT_READY;
    CUresult result =
        known.marker != nullptr ? CUDA_SUCCESS : driver.cuEventCreate(&known.marker, CU_EVENT_DISABLE_TIMING);
    if (result == CUDA_SUCCESS) result = driver.cuEventRecord(known.marker, known.stream);
    known.is_marked = result == CUDA_SUCCESS && !IsCapturing(known);
    if (!known.is_marked) return result == CUDA_SUCCESS ? CUDA_ERROR_NOT_READY : result;
    for (const auto end = std::chrono::steady_clock::now() + kAlmostAtOnce; is_pending();) {
      if (std::chrono::steady_clock::now() > end) return CUDA_ERROR_NOT_READY;
    }
    return CUDA_SUCCESS;
  }) != CUDA_ERROR_NOT_READY;
}

}  // namespace hotforge::cuda::detail

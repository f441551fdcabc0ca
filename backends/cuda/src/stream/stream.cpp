#include <hotforge/cuda/stream.hpp>

#include "queue.hpp"

namespace hotforge::cuda {
namespace {

CUdeviceptr OnDevice(const void* address) { return reinterpret_cast<CUdeviceptr>(address); }

}  // namespace

Stream::Stream(std::unique_ptr<detail::Queue> queue) : queue_(std::move(queue)) {}
Stream::Stream(Stream&&) noexcept = default;
Stream& Stream::operator=(Stream&&) noexcept = default;
Stream::~Stream() = default;

absl::StatusOr<Stream> Stream::Create(const Device& device) {
  const detail::Context& context = *device.context_;
  CUstream handle = nullptr;
  absl::Status status =
      context.Run("creating a stream", [&] { return context.driver.cuStreamCreate(&handle, CU_STREAM_NON_BLOCKING); });
  if (!status.ok()) return status;
  return Stream(std::make_unique<detail::Queue>(device.context_, handle, /*owned=*/true));
}

absl::StatusOr<Stream> Stream::Borrow(const Device& device, CUstream_st* stream, Capture capture) {
  if (stream == CU_STREAM_PER_THREAD) {
    return absl::InvalidArgumentError(
        "the per-thread stream means a different stream on each thread; create a stream instead");
  }
  const detail::Context& context = *device.context_;
  CUcontext owner = nullptr;
  absl::Status status =
      context.Run("finding the stream's context", [&] { return context.driver.cuStreamGetCtx(stream, &owner); });
  if (!status.ok()) return status;
  if (owner != context.handle) return absl::InvalidArgumentError("the stream is of another context than the device");
  Stream borrowed(std::make_unique<detail::Queue>(device.context_, stream, /*owned=*/false));
  if (capture == Capture::kPossible) borrowed.queue_->AllowCapture();
  return borrowed;
}

CUstream_st* Stream::handle(Capture capture) {
  if (capture == Capture::kPossible) queue_->AllowCapture();
  return queue_->handle;
}

std::uint64_t Stream::device_id() const { return queue_->context->id; }
absl::StatusOr<Buffer> Stream::Allocate(std::size_t bytes) const { return Device(queue_->context).Allocate(bytes); }
bool Stream::IsCapturing() const { return queue_->IsCapturing(); }
absl::Status Stream::Then(StreamCallback callback) { return queue_->Then(std::move(callback)); }
absl::Status Stream::Synchronize() { return queue_->Synchronize(); }

absl::Status Stream::CopyIn(void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return queue_->status;
  return queue_->Enqueue("copying in", [&] {
    return queue_->context->driver.cuMemcpyHtoDAsync(OnDevice(to), from, bytes, queue_->handle);
  });
}

absl::Status Stream::CopyOut(void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return queue_->status;
  return queue_->Enqueue("copying out", [&] {
    return queue_->context->driver.cuMemcpyDtoHAsync(to, OnDevice(from), bytes, queue_->handle);
  });
}

absl::Status Stream::CopyWithin(void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return queue_->status;
  return queue_->Enqueue("copying", [&] {
    return queue_->context->driver.cuMemcpyDtoDAsync(OnDevice(to), OnDevice(from), bytes, queue_->handle);
  });
}

absl::Status Stream::Fill(void* to, std::uint8_t value, std::size_t bytes) {
  if (bytes == 0) return queue_->status;
  return queue_->Enqueue(
      "filling", [&] { return queue_->context->driver.cuMemsetD8Async(OnDevice(to), value, bytes, queue_->handle); });
}

}  // namespace hotforge::cuda

#include "device_copies.hpp"

#include <algorithm>

#include "context.hpp"

namespace hotforge::cuda::detail {

absl::StatusOr<std::shared_ptr<const Storage>> DeviceCopies::CopyOf(LinkedBytes image) {
  constexpr std::size_t kMostBytes = std::size_t{64} << 20;
  const std::size_t bytes = std::max(image.bytes.size(), kLeastBytesCounted);
  bool is_full = false;
  {
    const hotforge::detail::Locked lock(mutex_);
    if (const auto found = copies_.find(image); found != copies_.end()) return found->second;
    is_full = bytes_ + bytes > kMostBytes;
  }
  if (is_full) {
    Clear();
    context_.unloader.UnloadUnused();
  }
  absl::StatusOr<std::shared_ptr<const Storage>> copy = Upload(image);
  const hotforge::detail::Locked lock(mutex_);
  if (copy.ok() && copies_.emplace(std::move(image), *copy).second) bytes_ += bytes;
  return copy;
}

void DeviceCopies::Clear() {
  const hotforge::detail::Locked lock(mutex_);
  copies_.clear();
  slab_ = nullptr;
  bytes_ = room_in_slab_ = 0;
  context_.unloader.drops.fetch_add(1, std::memory_order_relaxed);
}

absl::StatusOr<std::shared_ptr<const Storage>> DeviceCopies::Upload(const LinkedBytes& image) {
  absl::StatusOr<std::shared_ptr<const Storage>> storage = Allocate(image.bytes.size());
  if (!storage.ok()) return storage;
  const CUdeviceptr start = (*storage)->address;
  const absl::Status status = context_.Run("copying a constant to the device", [&] {
    return context_.WriteNow(start, image.LinkedTo(start), image.bytes.size());
  });
  if (!status.ok()) return status;
  return storage;
}

absl::StatusOr<std::shared_ptr<const Storage>> DeviceCopies::Allocate(std::size_t bytes) {
  constexpr std::size_t kAlignment = 256;
  constexpr std::size_t kSlabBytes = 64 << 10;
  bytes = (bytes + kAlignment - 1) / kAlignment * kAlignment;
  const hotforge::detail::Locked lock(mutex_);
  if (bytes > room_in_slab_) {
    const std::size_t size = std::max(bytes, kSlabBytes);
    CUdeviceptr start = 0;
    const absl::Status status =
        context_.Run("allocating device memory", [&] { return context_.driver.cuMemAlloc(&start, size); });
    if (!status.ok()) return status;
    slab_ = context_.unloader.Adopt(Storage{start, start, size});
    room_in_slab_ = size;
  }
  const CUdeviceptr address = slab_->address + slab_->size - std::exchange(room_in_slab_, room_in_slab_ - bytes);
  const auto part = std::make_shared<std::pair<Storage, Held>>(Storage{0, address, bytes}, slab_);
  return std::shared_ptr<const Storage>(part, &part->first);
}

}  // namespace hotforge::cuda::detail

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
  bytes_ = 0;
  context_.unloader.drops.fetch_add(1, std::memory_order_relaxed);
}

absl::StatusOr<std::shared_ptr<const Storage>> DeviceCopies::Upload(const LinkedBytes& image) const {
  const std::size_t size = image.bytes.size();
  std::shared_ptr<const Storage> storage;
  const absl::Status status = context_.Run("copying a constant to the device", [&] {
    CUdeviceptr start = 0;
    if (const CUresult result = context_.driver.cuMemAlloc(&start, size); result != CUDA_SUCCESS) return result;
    storage = context_.unloader.Adopt(Storage{start, start, size});
    return context_.WriteNow(start, image.LinkedTo(start), size);
  });
  if (!status.ok()) return status;
  return storage;
}

}  // namespace hotforge::cuda::detail

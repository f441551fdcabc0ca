#pragma once

#include <absl/status/statusor.h>

#include <cstddef>
#include <hotforge/cuda/detail/built_kernel.hpp>
#include <hotforge/detail/host/mutex.hpp>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "modules.hpp"

namespace hotforge::cuda::detail {

/// Keeps one context's recent copies of constant arguments, by their contents. A launch holds its copies as it holds
/// its module, so one that is dropped here stays until no launch or graph can read it. Any thread may use it.
class DeviceCopies {
 public:
  explicit DeviceCopies(Context& context) : context_(context) {}

  /// Copies the bytes to the device, and waits for that alone, unless they are there already.
  absl::StatusOr<std::shared_ptr<const Storage>> CopyOf(LinkedBytes image);
  void Clear();

 private:
  [[nodiscard]] absl::StatusOr<std::shared_ptr<const Storage>> Upload(const LinkedBytes& image);
  /// Freeing device memory waits for the device, so small copies share an allocation.
  absl::StatusOr<std::shared_ptr<const Storage>> Allocate(std::size_t bytes);

  Context& context_;
  hotforge::detail::Mutex mutex_;
  std::map<LinkedBytes, std::shared_ptr<const Storage>> copies_ ABSL_GUARDED_BY(mutex_);
  std::size_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  std::shared_ptr<const Storage> slab_ ABSL_GUARDED_BY(mutex_);
  std::size_t room_in_slab_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace hotforge::cuda::detail

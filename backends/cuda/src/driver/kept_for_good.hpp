#pragma once

#include <algorithm>
#include <cstddef>
#include <hotforge/detail/host/mutex.hpp>
#include <unordered_set>

#include "modules.hpp"

namespace hotforge::cuda::detail {

/// Keeps a bounded amount of code or data for as long as the driver's context exists. A stream of the runtime's may be
/// destroyed at any time, so to learn when a launch on one is over takes an event of its own. A launch of what is kept
/// here needs none. Any thread may use it.
class KeptForGood {
 public:
  KeptForGood() = default;
  KeptForGood(const KeptForGood&) = delete;
  KeptForGood& operator=(const KeptForGood&) = delete;
  ~KeptForGood() {
    if (!kept_.empty()) Unloader::Leak({kept_.begin(), kept_.end()});
  }

  /// Returns false if it is not kept already, and there is no room.
  bool Admit(const Held& held, std::size_t bytes) {
    const hotforge::detail::Locked lock(mutex_);
    if (kept_.contains(held)) return true;
    bytes = std::max(bytes, kLeastBytesCounted);
    if (bytes > room_) return false;
    room_ -= bytes;
    return kept_.insert(held).second;
  }

 private:
  hotforge::detail::Mutex mutex_;
  std::unordered_set<Held> kept_ ABSL_GUARDED_BY(mutex_);
  std::size_t room_ ABSL_GUARDED_BY(mutex_) = std::size_t{16} << 20;
};

}  // namespace hotforge::cuda::detail

#pragma once

#include <absl/status/status.h>

#include <hotforge/detail/host/mutex.hpp>
#include <optional>

namespace hotforge::cpu::detail {

/// One recording of an event: the stream's thread completes it once, and any thread may poll it or wait for it.
class Completion {
 public:
  void Complete(const absl::Status& status);
  [[nodiscard]] std::optional<absl::Status> Poll();
  absl::Status Await();

 private:
  hotforge::detail::Mutex mutex_;
  bool done_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Status status_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace hotforge::cpu::detail

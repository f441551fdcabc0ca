#include <hotforge/cpu/stream.hpp>

#include "completion.hpp"

namespace hotforge::cpu {
namespace detail {

using hotforge::detail::Locked;

void Completion::Complete(const absl::Status& status) {
  const Locked lock(mutex_);
  done_ = true;
  status_ = status;
  mutex_.NotifyAll();
}

std::optional<absl::Status> Completion::Poll() {
  const Locked lock(mutex_);
  return done_ ? std::optional(status_) : std::nullopt;
}

absl::Status Completion::Await() {
  const Locked lock(mutex_);
  while (!done_) mutex_.Wait();
  return status_;
}

}  // namespace detail

absl::StatusOr<bool> Event::Query() const {
  const std::optional<absl::Status> status = recording_ ? recording_->Poll() : absl::OkStatus();
  if (status && !status->ok()) return *status;
  return status.has_value();
}

absl::Status Event::Synchronize() const { return recording_ ? recording_->Await() : absl::OkStatus(); }

}  // namespace hotforge::cpu

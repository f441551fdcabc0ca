#pragma once

#include <absl/status/status.h>

#include <algorithm>
#include <hotforge/clock.hpp>
#include <hotforge/redis/store.hpp>
#include <utility>

namespace hotforge::redis {

/// Remembers that something failed, and says when to try it again. The delay doubles with each further failure, within
/// the options' limits, and a success ends it. It has no lock; its owner must provide one.
class Backoff {
 public:
  [[nodiscard]] bool has_failed() const { return !failure_.ok(); }
  [[nodiscard]] bool IsWaiting() const { return has_failed() && Clock().Now() < retry_at_; }

  /// Returns the last failure while the delay lasts. After that it lets one caller through, who must call `Finish`;
  /// the others go on failing at once, so that they do not all wait for a timeout.
  absl::Status Begin(const RedisOptions& options) {
    if (IsWaiting()) return failure_;
    retrying_ = has_failed();
    if (retrying_) retry_at_ = Clock().Now() + options.timeout;
    return absl::OkStatus();
  }

  /// Commands that fail together count as one failure, so only a failed retry doubles the delay.
  void Finish(const absl::Status& outcome, const RedisOptions& options) {
    const bool was_retry = std::exchange(retrying_, false);
    if (!outcome.ok() && has_failed() && !was_retry) return;
    failure_ = outcome;
    delay_ = outcome.ok() ? Duration() : std::min(std::max(2 * delay_, options.retry_delay), options.max_retry_delay);
    retry_at_ = Clock().Now() + delay_;
  }

 private:
  absl::Status failure_;
  Duration retry_at_{};
  Duration delay_{};
  bool retrying_ = false;
};

}  // namespace hotforge::redis

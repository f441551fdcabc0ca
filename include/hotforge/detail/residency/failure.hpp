#pragma once

#include <absl/status/status.h>

#include <algorithm>
#include <hotforge/detail/base/fail.hpp>
#include <hotforge/detail/lookup/entry_base.hpp>
#include <hotforge/options.hpp>
#include <hotforge/specialization.hpp>
#include <string>

namespace hotforge::detail {

/// Returns the error with the specialization in front of its message.
inline absl::Status About(const Specialization& spec, const absl::Status& error) {
  return Prefixed(spec.ToString(), error);
}

/// Says when to try a failed entry again. It must not be published yet, and `entry.retry_delay` must hold the previous
/// attempt's delay, if there was one.
inline void ScheduleRetry(EntryBase& entry, const Options& options, Duration now) {
  const Duration doubled = 2 * std::min(entry.retry_delay, Duration::max() / 2);
  entry.retry_delay = std::min(std::max(doubled, options.retry_delay), options.max_retry_delay);
  entry.retry_at = now + std::min(entry.retry_delay, Duration::max() - now);
}

inline bool RetryIsDue(const EntryBase& failed, const Clock& clock) {
  return failed.retry_at != Duration::max() && clock.Now() >= failed.retry_at;
}

}  // namespace hotforge::detail

#pragma once

#include <absl/status/status.h>

#include <atomic>
#include <functional>
#include <hotforge/clock.hpp>

namespace hotforge::cuda::detail {

/// Runs a compile on a thread of its own, and waits for at most `timeout`. Any thread may call it.
///
/// NVRTC cannot be stopped while it parses. So after `DeadlineExceeded`, `work` goes on until it sees `given_up`, and
/// must own all that it uses. Later compiles wait for it within their own time, and so does exit, without limit.
absl::Status RunWithin(Duration timeout, std::function<void(const std::atomic<bool>& given_up)> work);

}  // namespace hotforge::cuda::detail

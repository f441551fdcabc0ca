#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>
#include <hotforge/clock.hpp>
#include <hotforge/detail/host/mutex.hpp>
#include <vector>

#include "known_streams.hpp"

namespace hotforge::cuda::detail {

/// Puts off one context's loads until its streams are idle. A load waits for the running kernels, and the driver holds
/// up every thread's launches meanwhile. Any thread may use it.
class IdleLoads {
 public:
  explicit IdleLoads(KnownStreams& streams) : streams_(streams) {}

  /// Returns once `load` has run, here or in `RunIfIdle`. That is when the streams are idle, when `may_wait` returns
  /// false, or after `longest_wait`.
  void Run(absl::FunctionRef<void()> load, absl::FunctionRef<bool()> may_wait, Duration longest_wait);

  /// Runs the waiting loads here, if the other streams are idle too. A program that synchronizes and launches again is
  /// idle too briefly for another thread to notice.
  void RunIfIdle(CUstream synchronized);

 private:
  struct Waiting {
    absl::FunctionRef<void()> load;
    bool is_done = false;
  };

  /// Returns true if no other thread has taken the load. If one has, it waits for that.
  bool TakeBack(Waiting& waiting);
  Waiting* TakeNext();

  KnownStreams& streams_;
  std::atomic<bool> has_waiting_{false};
  hotforge::detail::Mutex mutex_;
  std::vector<Waiting*> waiting_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace hotforge::cuda::detail

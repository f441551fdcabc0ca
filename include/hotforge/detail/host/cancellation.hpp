#pragma once

#include <pthread.h>

namespace hotforge::detail {

/// Keeps `pthread_cancel` from acting on this thread while it exists. A request that arrives meanwhile is not lost: it
/// acts at the thread's first cancellation point afterwards. Scopes may nest, and each must end on the thread that
/// began it.
///
/// Cancellation unwinds the stack from calls such as `close` and `poll`. That ends the process if it starts inside a
/// destructor, and leaks whatever C code holds. Use this only around work that ends in bounded time.
class DeferCancellation {
 public:
  DeferCancellation() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &previous_state_); }
  DeferCancellation(const DeferCancellation&) = delete;
  DeferCancellation& operator=(const DeferCancellation&) = delete;
  ~DeferCancellation() { pthread_setcancelstate(previous_state_, &previous_state_); }

 private:
  int previous_state_ = PTHREAD_CANCEL_ENABLE;
};

}  // namespace hotforge::detail

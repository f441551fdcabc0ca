#include "idle_loads.hpp"

#include <absl/cleanup/cleanup.h>

#include <chrono>

namespace hotforge::cuda::detail {

using hotforge::detail::Locked;

void IdleLoads::Run(absl::FunctionRef<void()> load, absl::FunctionRef<bool()> may_wait, Duration longest_wait) {
  constexpr std::chrono::milliseconds kBetweenLooks(1);
  const auto start = std::chrono::steady_clock::now();
  const auto goes_on = [&] {
    return std::chrono::steady_clock::now() - start < longest_wait && may_wait() && !streams_.AreIdle();
  };
  if (!goes_on()) return load();
  Waiting waiting{load};
  {
    const Locked lock(mutex_);
    waiting_.push_back(&waiting);
    has_waiting_ = true;
  }
  bool is_own = false;
  {
    const absl::Cleanup leave = [&] { is_own = TakeBack(waiting); };
    for (bool is_done = false; !is_done && goes_on();) {
      const Locked lock(mutex_);
      if (!waiting.is_done) mutex_.WaitFor(kBetweenLooks);
      is_done = waiting.is_done;
    }
  }
  if (is_own) load();
}

void IdleLoads::RunIfIdle(CUstream synchronized) {
  if (!has_waiting_ || !streams_.AreIdle(synchronized)) return;
  while (Waiting* waiting = TakeNext()) {
    const absl::Cleanup finish = [&] {
      const Locked lock(mutex_);
      waiting->is_done = true;
      mutex_.NotifyAll();
    };
    waiting->load();
  }
}

bool IdleLoads::TakeBack(Waiting& waiting) {
  const Locked lock(mutex_);
  const bool was_listed = std::erase(waiting_, &waiting) != 0;
  has_waiting_ = !waiting_.empty();
  while (!was_listed && !waiting.is_done) mutex_.Wait();
  return was_listed;
}

IdleLoads::Waiting* IdleLoads::TakeNext() {
  const Locked lock(mutex_);
  if (waiting_.empty()) return nullptr;
  Waiting* next = waiting_.back();
  waiting_.pop_back();
  has_waiting_ = !waiting_.empty();
  return next;
}

}  // namespace hotforge::cuda::detail

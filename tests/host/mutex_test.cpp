#include <deque>
#include <hotforge/detail/host/mutex.hpp>

#include "checks.hpp"
#include "support.hpp"

namespace test {
namespace {

TEST_CASE("a thread is never cancelled while it takes or leaves a contended lock") {
  constexpr int kThreads = 8;
  constexpr int kRounds = 10'000;
  hotforge::detail::Mutex mutex;
  int count = 0;
  std::deque<CancellableThread> threads;
  for (int i = 0; i < kThreads; ++i) {
    threads.emplace_back([&] {
      pthread_cancel(pthread_self());
      for (int round = 0; round < kRounds; ++round) {
        const hotforge::detail::Locked lock(mutex);
        ++count;
        mutex.NotifyAll();
        if (round % 8 == 0) mutex.WaitFor(std::chrono::microseconds(1));
      }
      pthread_testcancel();
    });
  }
  for (const CancellableThread& thread : threads) CHECK(thread.JoinAndSayIfCancelled());
  CHECK(count == kThreads * kRounds);
}

}  // namespace
}  // namespace test

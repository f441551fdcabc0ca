// Fibers suspend themselves inside compiled code, fallbacks and compiles, and are stolen by other threads, while the
// cache evicts. It is a program of its own, since Boost.Fiber's scheduler can be set up only once.
#include <barrier>
#include <boost/context/fiber.hpp>
#include <boost/fiber/algo/work_stealing.hpp>
#include <boost/fiber/fiber.hpp>
#include <boost/fiber/operations.hpp>
#include <boost/fiber/protected_fixedsize_stack.hpp>
#include <random>

#include "fake.hpp"

namespace test {
namespace {

TEST_CASE("calls that Boost.Fiber moves between threads run their own key's code") {
  constexpr int kThreads = 3;
  constexpr int kFibersPerThread = 20;
  const FakeBackend backend;
  Cache cache(backend, hotforge::Lazy{}, {.max_entries = 4});
  FakeBackend::Source source = EchoSource([](int n) {
    if (n % 4 == 0) boost::this_fiber::yield();
    return absl::OkStatus();
  });
  source.on_call = boost::this_fiber::yield;
  const auto echo = cache.Define<Echo>("echo", source, [](int n) { return boost::this_fiber::yield(), Negated(n); });

  std::atomic<int> wrong = 0;
  std::atomic<int> moved = 0;
  std::atomic<int> running = kThreads * kFibersPerThread;
  const auto work = [&](unsigned seed) {
    std::minstd_rand random(seed);
    // A thread steals only when it has nothing left, so the fibers end at different times.
    for (unsigned i = 0; i < 60 * seed; ++i) {
      const int n = 1 + static_cast<int>(random() % (random() % 8 == 0 ? 30 : 4));
      const auto before = hotforge::detail::ThisThread();
      wrong += std::abs(echo(n).value_or(0)) == n ? 0 : 1;
      moved += hotforge::detail::ThisThread() != before ? 1 : 0;
      if (random() % 500 == 0) cache.Clear();
    }
    --running;
  };
  std::barrier all_idle(kThreads);
  OnThreads(kThreads, [&](int thread) {
    boost::fibers::use_scheduling_algorithm<boost::fibers::algo::work_stealing>(kThreads);
    // One thread starts every fiber, so the others have to steal.
    for (unsigned seed = 1; thread == 0 && seed <= kThreads * kFibersPerThread; ++seed) {
      boost::fibers::fiber(std::allocator_arg, boost::fibers::protected_fixedsize_stack(32 << 10), work, seed).detach();
    }
    while (running > 0) boost::this_fiber::sleep_for(1ms);
    all_idle.arrive_and_wait();
  });
  CHECK(wrong == 0);
  CHECK(moved > 0);
  CHECK(cache.Stats().evictions > 0);
  CHECK(cache.Stats().hits > 0);
  cache.Clear();
  CHECK(backend.loaded() == 0);
}

TEST_CASE("a Boost.Context fiber can be destroyed while it is suspended in a compile") {
  namespace context = boost::context;
  Cache<FakeBackend> cache;
  context::fiber caller;
  const auto echo = cache.Define<Echo>("echo", EchoSource([&](int) {
                                         if (caller) caller = std::move(caller).resume();
                                         return absl::OkStatus();
                                       }));
  context::fiber([&](context::fiber&& resumer) {
    caller = std::move(resumer);
    echo(1).IgnoreError();
    return std::move(caller);
  }).resume();
  CHECK(*echo(1) == 1);
  CHECK(cache.Stats().failures == 0);
}

}  // namespace
}  // namespace test

#include <pthread.h>

#include <deque>
#include <mutex>
#include <random>
#include <thread>

#include "fake.hpp"
#include "fiber.hpp"
#include "open_plugin.hpp"

namespace test {
namespace {

/// Does to one small cache all that a busy server might, from several threads at once. A seed fixes what each thread
/// does, though not how their steps interleave.
class BusyHost {
 public:
  void Work(unsigned seed) {
    std::minstd_rand random(seed);
    for (int step = 0; step < 60; ++step) {
      const int n = 1 + static_cast<int>(random() % 12);
      switch (random() % 16) {
        case 0: cache_.Clear(); break;
        case 1: CancelACall(n); break;
        case 2: UsePlugin(n, random() % 2 == 0); break;
        case 3:
        case 4:
        case 5:
        case 6: Continue(std::make_unique<Fiber>([this, n] { Call(n); })); break;
        case 7: Call(n); break;
        default: ResumeOne(random());
      }
    }
  }

  /// Returns the number of wrong answers and leaks.
  int Finish() {
    while (!suspended_.empty()) ResumeOne(0);
    cache_.Drain();
    cache_.Clear();
    const bool unloaded = Eventually([this] { return cache_.backend().loaded() == 0; });
    return wrong_ + (unloaded && cache_.Stats().evictions > 0 ? 0 : 1);
  }

 private:
  static FakeBackend::Source Source() {
    FakeBackend::Source source = EchoSource([](int) { return pthread_testcancel(), absl::OkStatus(); });
    source.on_call = [] { pthread_testcancel(), Fiber::Suspend(); };
    return source;
  }

  void Call(int n) { wrong_ += (n % 2 == 0 ? *waiting_(n) == n : std::abs(*background_(n)) == n) ? 0 : 1; }

  void Continue(std::unique_ptr<Fiber> fiber) {
    fiber->Resume();
    const std::scoped_lock lock(mutex_);
    if (!fiber->ended()) suspended_.push_back(std::move(fiber));
  }

  void ResumeOne(std::size_t draw) {
    std::unique_ptr<Fiber> fiber;
    {
      const std::scoped_lock lock(mutex_);
      if (suspended_.empty()) return;
      fiber = std::move(suspended_[draw % suspended_.size()]);
      std::erase(suspended_, nullptr);
    }
    Continue(std::move(fiber));
  }

  void CancelACall(int n) {
    CancellableThread thread([this, n] {
      for (int i = 0;; ++i) Call(2 * (n + i % 9));
    });
    thread.Cancel();
    wrong_ += thread.JoinAndSayIfCancelled() ? 0 : 1;
  }

  /// One thread does this at a time, so that each `dlclose` really unmaps the plugin.
  void UsePlugin(int n, bool wait) {
    const std::scoped_lock lock(plugin_mutex_);
    const OpenPlugin plugin;
    const auto meanwhile = [&] { wait ? cache_.Drain() : std::this_thread::yield(); };
    wrong_ += std::abs(plugin->use_hosts_cache(cache_, n, in_compile_, meanwhile)) == n ? 0 : 1;
    if (n % 4 == 0) wrong_ += plugin->use_own_cache(n) == n ? 0 : 1;
  }

  const std::function<void()> in_compile_ = [] { std::this_thread::yield(); };
  PluginHost cache_{FakeBackend{}, {}, {.max_entries = 3, .workers = 2}};
  const EchoProgram waiting_ = cache_.Define<Echo>("waiting", Source());
  const EchoProgram background_ =
      cache_.Define<Echo>("background", Source(), [](int n) { return Fiber::Suspend(), Negated(n); });
  std::atomic<int> wrong_{0};
  std::mutex plugin_mutex_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Fiber>> suspended_;
};

TEST_CASE("fibers, cancellation, plugins and eviction at once give no wrong answer, crash or leak") {
  const char* chosen = std::getenv("HOTFORGE_TEST_SEED");
  const unsigned seed = chosen != nullptr ? static_cast<unsigned>(std::stoul(chosen)) : 1;
  CAPTURE(seed);
  BusyHost host;
  // Each round has new threads, so that fibers outlive the threads that began them.
  for (unsigned round = 0; round < 20; ++round) {
    OnThreads(4, [&](int thread) { host.Work(1000 * seed + 4 * round + static_cast<unsigned>(thread)); });
  }
  CHECK(host.Finish() == 0);
  CHECK_FALSE(OpenPlugin::IsMapped());
}

}  // namespace
}  // namespace test

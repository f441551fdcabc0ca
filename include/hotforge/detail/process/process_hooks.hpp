#pragma once

#include <pthread.h>

#include <atomic>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <hotforge/detail/base/never_freed.hpp>
#include <hotforge/detail/build/wait_graph.hpp>
#include <hotforge/detail/host/mutex.hpp>
#include <hotforge/detail/process/process_member.hpp>
#include <memory>
#include <utility>
#include <vector>

namespace hotforge::detail {

/// Lists the caches that one executable or shared object has made, and tells them when the process forks or exits. It
/// is thread-safe. It is hidden so that each shared object has its own, since closing one runs its exit handlers.
class __attribute__((visibility("hidden"))) ProcessHooks {
 public:
  /// It is never destroyed, since caches can be statics too.
  static ProcessHooks& Get() {
    static ProcessHooks& hooks = *NeverFreed(new ProcessHooks());
    return hooks;
  }

  void Add(const std::shared_ptr<ProcessMember>& member) {
    const Locked lock(mutex_);
    members_.push_back({member.get(), member});
  }

  void Remove(const ProcessMember* member) {
    const Locked lock(mutex_);
    std::erase_if(members_, [member](const Member& listed) { return listed.address == member; });
  }

  /// Keeps a cache that could not wait for its threads, so that `CloseAll` does.
  void KeepUntilExit(std::shared_ptr<ProcessMember> member) {
    const Locked lock(mutex_);
    unclosed_.push_back(std::move(member));
  }

  /// Closes every cache. Builds must end before the statics that compilers use are destroyed, and before the shared
  /// object that their threads run in is unmapped.
  static void CloseAll() {
    if (!made_.load()) return;
    // One cache's build may be waiting for a store's lock that another's holds.
    for (const auto step : {&ProcessMember::AbandonAtExit, &ProcessMember::CloseAtExit}) {
      for (const Member& listed : Get().Members()) {
        if (const auto member = listed.alive.lock()) (*member.*step)();
      }
    }
  }

  /// When a thread other than the main one calls `exit`, only an atexit handler can close the caches. A handler runs
  /// before the destructors of older statics only, so it is set again while compilers may still be making theirs.
  static void AfterBackgroundBuild() {
    if (std::has_single_bit(Get().background_builds_.fetch_add(1) + 1)) std::atexit(CloseAll);
  }

 private:
  /// One cache. `address` is valid for as long as it is listed, but `alive` expires when its destructor starts.
  struct Member {
    ProcessMember* address;
    std::weak_ptr<ProcessMember> alive;
  };

  ProcessHooks() {
    pthread_atfork([] { Get().BeforeFork(); }, [] { Get().AfterFork(false); }, [] { Get().AfterFork(true); });
    std::atexit(CloseAll);
    made_.store(true);
  }

  std::vector<Member> Members() {
    const Locked lock(mutex_);
    return members_;
  }

  void BeforeFork() ABSL_NO_THREAD_SAFETY_ANALYSIS {
    mutex_.Lock();
    waits_.BeforeFork();
    for (const Member& member : members_) member.address->BeforeFork();
  }

  void AfterFork(bool in_child) ABSL_NO_THREAD_SAFETY_ANALYSIS {
    for (const Member& member : members_) {
      in_child ? member.address->AfterForkInChild() : member.address->AfterForkInParent();
    }
    waits_.AfterFork(in_child);
    in_child ? mutex_.ResetInChild() : mutex_.Unlock();
  }

  static inline std::atomic<bool> made_{false};  // NOLINT(readability-identifier-naming): it is a private member.
  WaitGraph& waits_ = WaitGraph::Get();
  std::atomic<std::uint64_t> background_builds_{0};
  Mutex mutex_;  // It is taken before any cache's lock.
  std::vector<Member> members_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::shared_ptr<ProcessMember>> unclosed_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace hotforge::detail

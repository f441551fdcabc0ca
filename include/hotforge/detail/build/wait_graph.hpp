#pragma once

#include <absl/cleanup/cleanup.h>
#include <absl/functional/function_ref.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <hotforge/detail/base/never_freed.hpp>
#include <hotforge/detail/build/build.hpp>
#include <hotforge/detail/host/dynamic_loader.hpp>
#include <hotforge/detail/host/large_stack.hpp>
#include <hotforge/detail/host/mutex.hpp>
#include <hotforge/detail/host/thread.hpp>
#include <list>

namespace hotforge::detail {

/// Knows which builds are running, and which of them wait for others, so that no caller starts a wait that would never
/// end. A build may call into any cache, so there is one for the process. It is thread-safe.
///
/// It tells which build a caller is inside from the address of the caller's stack frame. The thread would not do, since
/// user code in a build may suspend its fiber, and the thread then runs other calls.
///
/// Shared objects share it unless the linker is told to hide it. Each cache then keeps to the one that it started with.
class __attribute__((visibility("default"))) WaitGraph {
 public:
  /// Says whether the caller may block its thread until a build is done.
  enum class Risk : std::uint8_t {
    kNone,
    kPossible,  // A fiber is involved. The build may be suspended, with this thread the only one to resume it.
    kLikely,    // The build may need something that this thread has: the loader's lock, or a suspended fiber.
    kCycle,     // The build is waiting, directly or through others, for one that the caller is inside.
  };

  /// It is never destroyed, since caches can be statics too.
  static WaitGraph& Get() {
    static WaitGraph& graph = *NeverFreed(new WaitGraph());
    return graph;
  }

  /// Runs the work of `build`, or that of a background task if it is null. If the caller's stack is small, or is a
  /// fiber's and so of unknown size, the work runs on a LargeStack.
  void RunInside(const Build* build, absl::FunctionRef<void()> work) {
    constexpr std::uintptr_t kEnoughBytes = 256 << 10;
    const StackRange stack = ThreadStack();
    const StackRange free_part{stack.low, ThisFrame()};
    const bool on_thread_stack = stack.Contains(ThisFrame());
    if (on_thread_stack && free_part.high - free_part.low >= kEnoughBytes) return RunIn(free_part, build, work);
    const LargeStack large;
    const StackRange range = large.range().high == 0 && on_thread_stack ? free_part : large.range();
    RunIn(range, build, [&] { large.Run(work); });
  }

  /// Says whether the caller is inside a build or a background task, of any cache.
  [[nodiscard]] bool IsInside() {
    const Locked lock(mutex_);
    return ScopeOfCaller() != nullptr;
  }

  /// Says whether the caller is on its thread's own stack, and inside a library's initializer or finalizer.
  [[nodiscard]] bool IsInsideLoader() {
    // Walking the stack takes the unwinder's lock, which a forked child must not inherit. A fork waits for this one.
    const Locked lock(mutex_);
    return !IsOnFiber(ScopeOfCaller()) && IsInsideDynamicLoader();
  }

  /// Returns the risk that comes from the caller alone, whichever build it waits for.
  [[nodiscard]] Risk RiskOfBlocking() {
    {
      const Locked lock(mutex_);
      const Scope* mine = ScopeOfCaller();
      const auto is_suspended = [&](const Scope& scope) { return scope.thread == ThisThread() && !IsIn(mine, scope); };
      if (std::ranges::any_of(scopes_, is_suspended)) return Risk::kLikely;
      if (IsOnFiber(mine)) return Risk::kPossible;
    }
    return IsInsideLoader() ? Risk::kLikely : Risk::kNone;
  }

  /// Notes that the caller is about to wait for a running `build` to reach `stage`, and returns the risk that comes
  /// from that build. `EndWait` must follow, unless the result is `kCycle`.
  [[nodiscard]] Risk BeginWait(const Build& build, Build::Stage stage) {
    const Locked lock(mutex_);
    Scope* mine = ScopeOfCaller();
    // A build that has reached its stage is about to wake its waiter, so it is no part of a cycle.
    for (Wait wait{&build, stage}; wait.build != nullptr && wait.build->stage.load() < wait.stage;) {
      if (IsInBuildOfSameKey(mine, *wait.build)) return Risk::kCycle;
      wait = WaitInside(*wait.build);
    }
    if (mine != nullptr) mine->wait = {&build, stage};
    if (build.thread == ThisThread()) return Risk::kLikely;
    return build.on_fiber ? Risk::kPossible : Risk::kNone;
  }

  void EndWait() {
    const Locked lock(mutex_);
    if (Scope* mine = ScopeOfCaller()) mine->wait = {};
  }

  [[nodiscard]] bool IsOnFiber() {
    const Locked lock(mutex_);
    return IsOnFiber(ScopeOfCaller());
  }

  // Each shared object that makes caches has fork handlers of its own, so these calls can nest.
  void BeforeFork() ABSL_NO_THREAD_SAFETY_ANALYSIS {
    if (forking_thread_.load() != ThisThread()) mutex_.Lock();
    forking_thread_.store(ThisThread());
    ++fork_depth_;
  }

  void AfterFork(bool in_child) ABSL_NO_THREAD_SAFETY_ANALYSIS {
    if (--fork_depth_ > 0) return;
    forking_thread_.store(0);
    if (!in_child) return mutex_.Unlock();
    // The other threads are gone, and new ones will get their stacks and ids.
    for (Scope& scope : scopes_) {
      if (scope.thread != ThisThread()) scope = {};
    }
    mutex_.ResetInChild();
  }

  /// It is set in a child that was forked while a compiler ran. Compilers have locks that span caches.
  std::atomic<bool> forked_during_build{false};

 private:
  /// A wait for a build to reach a stage. Without a build it is no wait.
  struct Wait {
    const Build* build = nullptr;
    Build::Stage stage = Build::Stage::kQueued;
  };

  /// One call of `RunInside` that has not returned.
  struct Scope {
    StackRange frames;  // Its work has all of its frames here.
    const Build* build = nullptr;
    const Scope* outer = nullptr;
    ThreadId thread = 0;  // It began on this thread.
    bool on_fiber = false;
    Wait wait{};
  };

  WaitGraph() = default;

  void RunIn(StackRange frames, const Build* build, absl::FunctionRef<void()> work) {
    std::list<Scope>::iterator scope;
    {
      const Locked lock(mutex_);
      const Scope* outer = ScopeOfCaller();
      scope = scopes_.insert(scopes_.begin(), {frames, build, outer, ThisThread(), IsOnFiber(outer)});
    }
    const absl::Cleanup leave = [&] {
      const Locked lock(mutex_);
      scopes_.erase(scope);
    };
    work();
  }

  /// Returns the innermost scope that the caller is in, or null. Inner scopes are newer, and so come first.
  Scope* ScopeOfCaller() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    const std::uintptr_t frame = ThisFrame();
    const auto found =
        std::ranges::find_if(scopes_, [frame](const Scope& scope) { return scope.frames.Contains(frame); });
    return found != scopes_.end() ? &*found : nullptr;
  }

  /// Returns the wait that is holding up a build, whether in its own work or in a build that it has started.
  [[nodiscard]] Wait WaitInside(const Build& build) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    for (const Scope& scope : scopes_) {
      for (const Scope* outer = &scope; scope.wait.build != nullptr && outer != nullptr; outer = outer->outer) {
        if (outer->build == &build) return scope.wait;
      }
    }
    return {};
  }

  static bool IsOnFiber(const Scope* mine) {
    return mine != nullptr ? mine->on_fiber : !ThreadStack().Contains(ThisFrame());
  }

  static bool IsIn(const Scope* inner, const Scope& outer) {
    while (inner != nullptr && inner != &outer) inner = inner->outer;
    return inner != nullptr;
  }

  /// A build and its duplicate count as one. A build that is only reporting does not count as a later one of its key.
  static bool IsInBuildOfSameKey(const Scope* scope, const Build& build) {
    for (; scope != nullptr; scope = scope->outer) {
      const Build* own = scope->build;
      if (own == &build) return true;
      const bool has_no_code_yet = own != nullptr && own->entry->state() == EntryState::kPending;
      if (has_no_code_yet && own->program == build.program && own->entry->spec == build.entry->spec) return true;
    }
    return false;
  }

  Mutex mutex_;
  std::list<Scope> scopes_ ABSL_GUARDED_BY(mutex_);
  std::atomic<ThreadId> forking_thread_{0};
  int fork_depth_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace hotforge::detail

#pragma once

#include <hotforge/detail/host/thread.hpp>
#include <hotforge/detail/residency/program_record.hpp>

namespace hotforge::detail {

/// What a cache does when the process forks or exits, or when a thread ends. ProcessHooks and ThreadExit call it, on
/// the thread where that happens.
class ProcessMember {
 public:
  /// Takes the cache's locks, so that the child gets a consistent copy.
  virtual void BeforeFork() = 0;
  virtual void AfterForkInParent() = 0;
  virtual void AfterForkInChild() = 0;
  /// Asks the builds to give up, and does not wait for them.
  virtual void AbandonAtExit() = 0;
  /// Cancels queued builds, waits for running ones, and ends the cache's threads.
  virtual void CloseAtExit() = 0;
  /// Takes back the Readers that an ending thread has in one program.
  virtual void RemoveThread(ProgramRecord& program, ThreadId thread) = 0;

 protected:
  ~ProcessMember() = default;
};

}  // namespace hotforge::detail

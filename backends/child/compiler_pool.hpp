#pragma once

#include <absl/status/statusor.h>

#include <cstddef>
#include <hotforge/backend.hpp>
#include <hotforge/detail/host/fork_safe_mutex.hpp>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "child_process.hpp"
#include "find_compiler.hpp"
#include "remote_compile.hpp"

namespace hotforge::child {

/// Runs one backend's compiles in children. Each compile has a child to itself, which is started if none is idle.
/// Destroying the pool ends them. It is thread-safe, and a forked copy starts children of its own.
class CompilerPool {
 public:
  /// `compiler` is that option. If there is no such program, only a compile fails.
  CompilerPool(CompilerProgram program, const std::string& compiler);

  [[nodiscard]] bool FindsCompiler() const { return finder_.Find().ok(); }

  /// Returns what a child makes of `job`.
  absl::StatusOr<std::string> Compile(const std::string& job, const Patience& patience, Answer answer);

 private:
  [[nodiscard]] absl::StatusOr<std::unique_ptr<ChildProcess>> StartChild() const;
  /// Returns null if there is none.
  std::unique_ptr<ChildProcess> TakeIdleChild();
  void KeepIdle(std::unique_ptr<ChildProcess> child);
  /// The cache tries again after an error that may pass. This makes it a lasting one if the job has had too many.
  absl::Status CountEnding(const std::string& job, const absl::Status& ending);

  const CompilerProgram program_;
  const CompilerFinder finder_;
  detail::Mutex& mutex_ = detail::ForkSafeMutex<CompilerPool>();
  std::vector<std::unique_ptr<ChildProcess>> idle_ ABSL_GUARDED_BY(mutex_);  // The last one has worked most recently.
  std::map<std::size_t, int> failures_in_a_row_ ABSL_GUARDED_BY(mutex_);     // The key is a job's hash.
};

}  // namespace hotforge::child

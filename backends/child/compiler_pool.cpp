#include "compiler_pool.hpp"

#include <algorithm>
#include <functional>
#include <hotforge/detail/base/fail.hpp>
#include <hotforge/detail/host/cancellation.hpp>

namespace hotforge::child {
namespace {

using detail::Locked;

constexpr std::size_t kMostIdleChildren = 16;
constexpr int kMostTries = 8;
constexpr std::size_t kMostFailingJobs = 4096;

}  // namespace

CompilerPool::CompilerPool(CompilerProgram program, const std::string& compiler)
    : program_(std::move(program)), finder_(program_, compiler) {
  ChildProcess::Prepare();
}

absl::StatusOr<std::string> CompilerPool::Compile(const std::string& job, const Patience& patience, Answer answer) {
  const detail::DeferCancellation defer;
  for (;;) {
    absl::StatusOr<std::unique_ptr<ChildProcess>> child = TakeIdleChild();
    const bool is_new = *child == nullptr;
    if (is_new) child = StartChild();
    if (!child.ok()) return child.status();

    RemoteCompile compile(**child, program_, patience);
    const absl::Status started = compile.Start(job, is_new);
    if (absl::IsUnavailable(started) && !is_new) continue;  // It was leaving just as it got the job.
    absl::StatusOr<Reply> reply = started.ok() ? compile.Finish(answer) : started;
    if (absl::Status status = CountEnding(job, reply.status()); !status.ok()) return status;
    KeepIdle(*std::move(child));
    if (reply->kind == Reply::Kind::kFailed) return absl::Status(reply->code, reply->bytes);
    return std::move(reply->bytes);
  }
}

absl::StatusOr<std::unique_ptr<ChildProcess>> CompilerPool::StartChild() const {
  const absl::StatusOr<std::string> path = finder_.Find();
  absl::StatusOr<std::unique_ptr<ChildProcess>> child =
      path.ok() ? ChildProcess::Start(*path, program_.role) : path.status();
  if (!absl::IsFailedPrecondition(child.status())) return child;
  return absl::FailedPreconditionError(std::string(child.status().message()) + "; install it, or give its path in " +
                                       program_.options + "::" + program_.option);
}

std::unique_ptr<ChildProcess> CompilerPool::TakeIdleChild() {
  std::vector<std::unique_ptr<ChildProcess>> gone;  // They are waited for once the lock has been released.
  const Locked lock(mutex_);
  for (std::unique_ptr<ChildProcess>& child : idle_) {
    if (!child->IsIdle()) gone.push_back(std::move(child));
  }
  std::erase(idle_, nullptr);
  if (idle_.empty()) return nullptr;
  std::unique_ptr<ChildProcess> child = std::move(idle_.back());
  idle_.pop_back();
  return child;
}

void CompilerPool::KeepIdle(std::unique_ptr<ChildProcess> child) {
  const Locked lock(mutex_);
  if (idle_.size() < kMostIdleChildren) idle_.push_back(std::move(child));
}

absl::Status CompilerPool::CountEnding(const std::string& job, const absl::Status& ending) {
  if (absl::IsCancelled(ending)) return ending;
  const bool may_pass = detail::IsTransient(ending);
  const Locked lock(mutex_);
  if (!may_pass && failures_in_a_row_.empty()) return ending;
  if (failures_in_a_row_.size() == kMostFailingJobs) failures_in_a_row_.erase(failures_in_a_row_.begin());
  const std::size_t hash = std::hash<std::string>()(job);
  if (may_pass && ++failures_in_a_row_[hash] < kMostTries) return ending;
  failures_in_a_row_.erase(hash);
  if (!may_pass) return ending;
  return absl::FailedPreconditionError(std::string(ending.message()) + "; it has failed " + std::to_string(kMostTries) +
                                       " times in a row, and is not tried again until Clear");
}

}  // namespace hotforge::child

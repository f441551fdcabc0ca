#pragma once

#include <absl/cleanup/cleanup.h>
#include <absl/status/status.h>

#include <algorithm>
#include <deque>
#include <hotforge/detail/build/builder.hpp>
#include <hotforge/detail/build/workers.hpp>
#include <hotforge/detail/host/mutex.hpp>
#include <hotforge/warm_up.hpp>
#include <memory>
#include <span>
#include <vector>

namespace hotforge::detail {

/// One call of `WarmUp`: it builds a list of one program's specializations on threads of its own. Only the calling
/// thread uses it, and its threads have ended when `Run` returns.
class WarmUpRun {
 public:
  WarmUpRun(Builder& builder, BuildableProgram& program, std::span<const Specialization> specs,
            const WarmUpOptions& options)
      : builder_(builder), program_(program), specs_(specs), options_(options), results_(specs.size()) {}

  /// Returns the first error in the list's order.
  absl::Status Run() {
    if (absl::Status status = Check(); !status.ok()) return status;
    const auto workers = std::make_shared<Workers>(options_.threads != 0 ? options_.threads : SpareCores() + 1);
    const absl::Cleanup join = [&] { workers->Stop(true); };
    const bool in_parallel = builder_.MayWaitForThreads();
    for (std::size_t i = 0; i < specs_.size(); ++i) {
      if (!in_parallel || !workers->Submit([this, i] { BuildOne(i); })) BuildOne(i);
    }
    for (std::size_t done = 1; done <= specs_.size(); ++done) {
      const std::size_t i = NextFinished();
      if (options_.progress) options_.progress({specs_[i], results_[i], done, specs_.size()});
    }
    absl::Status first;
    for (const absl::Status& result : results_) first.Update(result);
    return first;
  }

 private:
  [[nodiscard]] absl::Status Check() const {
    for (const Specialization& spec : specs_) {
      if (KeyAccess::SharedDeclaration(spec) == program_.declaration) continue;
      return absl::InvalidArgumentError(spec.ToString() + " is not from this program's Specialize");
    }
    if (!options_.store_only || program_.store != nullptr) return absl::OkStatus();
    return absl::FailedPreconditionError("store_only needs Options::store, and a backend whose code can be stored");
  }

  void BuildOne(std::size_t i) {
    const BuildMode mode = options_.store_only ? BuildMode::kStoreOnly : BuildMode::kUsual;
    results_[i] = absl::AbortedError("a compile ended the thread that was warming it up");
    const absl::Cleanup finish = [&] {
      const Locked lock(mutex_);
      finished_.push_back(i);
      mutex_.NotifyOne();
    };
    results_[i] = Guarded([&] { return builder_.Obtain(program_, specs_[i], Decision::Wait(), mode).error; });
  }

  std::size_t NextFinished() {
    const Locked lock(mutex_);
    while (finished_.empty()) mutex_.Wait();
    const std::size_t i = finished_.front();
    finished_.pop_front();
    return i;
  }

  Builder& builder_;
  BuildableProgram& program_;
  std::span<const Specialization> specs_;
  const WarmUpOptions& options_;
  std::vector<absl::Status> results_;
  Mutex mutex_;
  std::deque<std::size_t> finished_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace hotforge::detail

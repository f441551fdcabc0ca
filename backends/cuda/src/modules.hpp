#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <hotforge/detail/mutex.hpp>
#include <memory>
#include <string>
#include <vector>

#include "driver.hpp"

namespace hotforge::cuda::detail {

class Context;

/// A loaded kernel. Executables, streams that launched it and graphs that captured it each hold a reference. Dropping
/// the last calls no driver function, so it may happen in a driver's callback.
struct Module {
  std::string label;
  std::string image;  // The driver does not promise to have copied it.
  CUmodule handle = nullptr;
  CUfunction function = nullptr;
  std::vector<std::size_t> parameter_sizes{};
  int max_threads = 0;
  int max_dynamic_shared_bytes = 0;
};

using ModuleRefs = std::vector<std::shared_ptr<const Module>>;

/// Takes `module` with its label and image set.
absl::StatusOr<std::shared_ptr<const Module>> LoadModule(Context& context, Module module, const std::string& kernel,
                                                         int carveout);

/// Unloads a context's modules once nothing can run them. Thread-safe.
class Unloader {
 public:
  explicit Unloader(const Context& context) : context_(context) {}

  /// Gives a loaded module its first reference.
  std::shared_ptr<const Module> Adopt(std::unique_ptr<Module> module);

  /// Holds `modules` until the work now in `stream` is over. Called by the stream's user, since a recording by any
  /// other thread could land in a capture.
  void ReleaseAfter(CUstream stream, ModuleRefs modules);
  /// For modules whose launches cannot be fenced. They stay loaded as long as the context does.
  static void Abandon(const ModuleRefs& modules);

  void Collect();
  /// Waits for every fence first.
  void Finish();

  /// Unloading is put off while any of these is capturing.
  void Watch(CUstream stream);
  void Unwatch(CUstream stream);

  /// Rises whenever an executable goes, which asks streams to let go of what they hold.
  std::atomic<std::uint64_t> retirements{0};

 private:
  struct Fence {
    CUevent event;
    ModuleRefs modules;
  };
  /// Apart from the rest, because a graph may drop its module after the context has gone.
  struct Unused {
    hotforge::detail::Mutex mutex;  // Never held across a driver call.
    std::vector<std::unique_ptr<const Module>> modules ABSL_GUARDED_BY(mutex);
  };

  std::unique_ptr<const Module> TakeUnused();
  void PollFences(bool wait) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool AnyIsCapturing() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Context& context_;
  std::shared_ptr<Unused> unused_ = std::make_shared<Unused>();
  hotforge::detail::Mutex mutex_;
  std::vector<Fence> fences_ ABSL_GUARDED_BY(mutex_);
  std::vector<CUstream> watched_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace hotforge::cuda::detail

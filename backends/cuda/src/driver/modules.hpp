#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <hotforge/detail/host/mutex.hpp>
#include <memory>
#include <string>
#include <vector>

#include "driver.hpp"
#include "launch_settings.hpp"

namespace hotforge::cuda::detail {

class Context;

/// Holds a loaded kernel and its launch limits. Its Executable, the streams that launched it and the graphs that
/// captured it each hold a reference. Dropping the last reference calls no driver function, so it is safe even in a
/// driver's callback; the Unloader unloads the module later. It never changes once loaded, so any thread may read it.
struct Module {
  std::string label;
  std::string image;  // Kept because the driver does not promise to copy it.
  LaunchSettings launch{};
  std::string warning{};
  CUmodule handle = nullptr;
  CUfunction function = nullptr;
  std::vector<std::size_t> parameter_sizes{};
  int max_threads = 0;
  int max_dynamic_shared_bytes = 0;
};

using ModuleRefs = std::vector<std::shared_ptr<const Module>>;

/// Unloads the context's unused modules, then loads `module` and looks up `kernel` in it. The caller sets the module's
/// members up to its warning, and this fills in the rest.
absl::StatusOr<std::shared_ptr<const Module>> LoadModule(Context& context, Module module, const std::string& kernel);

/// Unloads a context's modules once no executable, queued launch or graph refers to them. Unloading can wait for
/// running kernels, so it happens only in `UnloadUnused` and `WaitAndUnload`, and never while a known stream is being
/// captured. Any thread may use it.
class Unloader {
 public:
  explicit Unloader(const Context& context) : context_(context) {}

  /// Takes ownership of a loaded module. When the last copy of the result is dropped, the module is listed as unused.
  std::shared_ptr<const Module> Adopt(std::unique_ptr<Module> module);

  /// Holds `modules` until the work now in `stream` is over, which it learns by recording an event. Only the thread
  /// that is using the stream may call it, because another thread's event could land in a capture.
  void ReleaseAfter(CUstream stream, ModuleRefs modules);
  /// Leaks a reference to each module, for when there is no way to learn that its launches are over. They stay loaded
  /// as long as the driver's context exists.
  static void LeakModules(const ModuleRefs& modules);

  /// Unloads the modules that nothing refers to any more, unless a capturable stream is being captured.
  void UnloadUnused();
  /// Waits for the work behind every `ReleaseAfter`, and then calls `UnloadUnused`.
  void WaitAndUnload();

  /// Registers a stream that may be captured. Nothing is unloaded while such a stream is being captured.
  void AddCapturableStream(CUstream stream);
  void RemoveCapturableStream(CUstream stream);

  /// Counts the executables that have been destroyed. A stream that sees it change passes its modules to `ReleaseAfter`
  /// at its next launch, so that an evicted module is not held until the stream is synchronized.
  std::atomic<std::uint64_t> destroyed_executables{0};

 private:
  /// Keeps `modules` loaded until `event` is done.
  struct PendingRelease {
    CUevent event;
    ModuleRefs modules;
  };
  /// Lists the modules that are waiting to be unloaded. Each module's deleter shares it, because a graph may drop its
  /// module on any thread, even after the Context is destroyed.
  struct UnusedModules {
    hotforge::detail::Mutex mutex;  // Never held across a driver call.
    std::vector<std::unique_ptr<const Module>> modules ABSL_GUARDED_BY(mutex);
  };

  /// Returns a module to unload, or null if there is none or a stream is being captured.
  std::unique_ptr<const Module> TakeUnused();
  /// Drops each pending release whose work is over. If `wait` is set, it waits for that work first.
  void ReleaseFinished(bool wait) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool AnyIsCapturing() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Context& context_;
  std::shared_ptr<UnusedModules> unused_ = std::make_shared<UnusedModules>();
  hotforge::detail::Mutex mutex_;
  std::vector<PendingRelease> pending_releases_ ABSL_GUARDED_BY(mutex_);
  std::vector<CUstream> capturable_streams_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace hotforge::cuda::detail

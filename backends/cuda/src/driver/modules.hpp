#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <hotforge/detail/host/mutex.hpp>
#include <memory>
#include <string>
#include <vector>

#include "compiled.hpp"
#include "driver.hpp"
#include "known_streams.hpp"

namespace hotforge::cuda::detail {

class Context;
struct BuiltKernel;
class KernelAsBuilt;

/// The device memory of one variable or constant. It never changes.
struct Storage {
  CUdeviceptr allocation;
  CUdeviceptr address;  // It is aligned as the variable requires.
  std::size_t size;
};

using StorageRefs = std::vector<std::shared_ptr<const Storage>>;

/// Holds a loaded kernel and its launch limits. Its Executable, the streams that launched it and the graphs that
/// captured it each hold a reference. Dropping the last reference calls no driver function, so it is safe even in a
/// driver's callback; the Unloader unloads the module later. It never changes once loaded, so any thread may read it.
struct Module {
  std::string label;
  Compiled code;  // The driver does not promise to copy the image.
  StorageRefs variables;
  std::shared_ptr<const BuiltKernel> built{};       // It is set if the kernel is from `FromKernel`.
  std::shared_ptr<const KernelAsBuilt> as_built{};  // It takes the launches that compiled code of such a kernel cannot.
  CUmodule handle = nullptr;
  CUfunction function = nullptr;
  std::vector<std::size_t> parameter_sizes{};
  int max_threads = 0;
  int max_dynamic_shared_bytes = 0;
};

/// This is a reference to what a launch needs until it is over: a Module, or the Storage of a constant.
using Held = std::shared_ptr<const void>;
using Holds = std::vector<Held>;

/// A limit on bytes counts each such thing as at least this large, and so limits their number too.
inline constexpr std::size_t kLeastBytesCounted = 4096;

/// Reads the limits and parameter sizes of the module's `function`, and sets its attributes. Those are not part of the
/// image, so they must be set after every load. The context must be current.
CUresult PrepareKernel(const Context& context, Module& module);

/// Loads `module` and looks up its kernel. The caller sets the members before its handle, and this fills in the rest.
absl::StatusOr<std::shared_ptr<const Module>> LoadModule(Context& context, Module module);

/// Unloads a context's modules once no executable, queued launch or graph refers to them. Unloading can wait for
/// running kernels, so it happens only in `UnloadUnused` and `WaitAndUnload`, and never while a known stream is being
/// captured. Any thread may use it.
class Unloader {
 public:
  Unloader(const Context& context, KnownStreams& streams) : context_(context), streams_(streams) {}

  /// Takes ownership of a loaded module. When the last copy of the result is dropped, the module is listed as unused.
  std::shared_ptr<const Module> Adopt(std::unique_ptr<Module> module);
  /// Does the same for a variable's memory, since freeing that waits for running kernels too.
  std::shared_ptr<const Storage> Adopt(const Storage& storage);

  /// Holds `held` until the work now in `stream` is over, which it learns by recording an event. Only the thread
  /// that is using the stream may call it, because another thread's event could land in a capture.
  void ReleaseAfter(CUstream stream, Holds held);
  /// Leaks each reference, for when there is no way to learn that the launches are over. What they hold stays for
  /// as long as the driver's context exists.
  static void Leak(const Holds& held);

  /// Unloads the modules that nothing refers to any more, unless a capturable stream is being captured.
  void UnloadUnused();
  /// Waits for the work behind every `ReleaseAfter`, and then calls `UnloadUnused`.
  void WaitAndUnload();

  /// Counts the times that an executable or a copy has been dropped. A stream that sees it change passes all it holds
  /// to `ReleaseAfter` at its next launch, so that an evicted module is not held until the stream is synchronized.
  std::atomic<std::uint64_t> drops{0};

 private:
  /// Keeps `held` loaded until `event` is done.
  struct PendingRelease {
    CUevent event;
    Holds held;
  };
  using Release = std::function<CUresult(const Driver&)>;
  /// Lists what is waiting to be unloaded or freed. Each deleter shares it, because a graph may drop its
  /// module on any thread, even after the Context is destroyed.
  struct Unused {
    void Add(Release release);

    hotforge::detail::Mutex mutex;  // Never held across a driver call.
    std::vector<Release> releases ABSL_GUARDED_BY(mutex);
  };

  /// Returns null if nothing is unused, or a stream is being captured.
  Release TakeUnused();
  /// Drops each pending release whose work is over. If `wait` is set, it waits for that work first.
  void ReleaseFinished(bool wait) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Context& context_;
  KnownStreams& streams_;
  std::shared_ptr<Unused> unused_ = std::make_shared<Unused>();
  hotforge::detail::Mutex mutex_;
  std::vector<PendingRelease> pending_releases_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace hotforge::cuda::detail

#pragma once

#include <hotforge/detail/host/mutex.hpp>
#include <map>

#include "driver.hpp"

namespace hotforge::cuda::detail {

class Context;

/// Lists the streams of one context that have a `cuda::Stream`, so that loads and unloads can keep out of their way.
/// Each is listed under the address of its wrapper. Any thread may use it.
class KnownStreams {
 public:
  explicit KnownStreams(const Context& context) : context_(context) {}

  void Add(const void* wrapper, CUstream stream);
  void AllowCapture(const void* wrapper);
  void Remove(const void* wrapper);

  [[nodiscard]] bool AnyIsCapturing();

  /// Says whether no stream has work or is being captured. It does not ask about `idle`, nor about the null stream,
  /// whose use can spoil the capture of another. It takes a fraction of a millisecond.
  [[nodiscard]] bool AreIdle(CUstream idle = nullptr);

 private:
  struct Known {
    CUstream stream;
    bool may_capture = false;
    CUevent marker = nullptr;
    bool is_marked = false;  // The marker was last recorded outside any capture.
  };

  [[nodiscard]] bool IsCapturing(const Known& known) const;
  bool IsIdle(Known& known) const;

  const Context& context_;
  hotforge::detail::Mutex mutex_;
  std::map<const void*, Known> streams_ ABSL_GUARDED_BY(mutex_);
};

inline bool IsNullStream(CUstream stream) { return stream == nullptr || stream == CU_STREAM_LEGACY; }

}  // namespace hotforge::cuda::detail

#pragma once

#include <atomic>
#include <hotforge/detail/host/mutex.hpp>
#include <list>
#include <memory>
#include <string>

#include "nvrtc.hpp"

namespace hotforge::cuda::detail {

/// Keeps precompiled headers, which NVRTC can use only in the process that made them. Each is a temporary
/// file that has no name once it is written, so none outlives the process. It is thread-safe.
class PrecompiledHeaders {
 public:
  /// Runs NVRTC with the precompiled header for the input's key, if it has a key. If there is no such header, it makes
  /// one, by way of the input's scratch folder. NVRTC does not notice a change to a header, so the key must cover all
  /// that comes before the text's `#pragma nv_hdrstop`.
  NvrtcOutput Run(const Nvrtc& nvrtc, NvrtcInput input, const std::atomic<bool>& given_up);

  [[nodiscard]] bool empty() const;

 private:
  class File;

  std::shared_ptr<const File> Find(const std::string& key);
  void Keep(std::shared_ptr<const File> file);

  // Threads that would make the same one wait here. NVRTC would let only one of them parse anyway.
  hotforge::detail::Mutex making_;
  std::list<std::shared_ptr<const File>> files_;  // The most recently used is first. `CompilesMutex` guards it.
};

}  // namespace hotforge::cuda::detail

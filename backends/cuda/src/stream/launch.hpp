#pragma once

#include <absl/status/statusor.h>

#include <cstddef>
#include <hotforge/cuda/launch.hpp>
#include <memory>
#include <span>

#include "queue.hpp"

namespace hotforge::cuda::detail {

/// Where a launch goes. It has a Queue unless it is a stream of the runtime's. It borrows them, for one call.
struct Destination {
  /// The context is null if there is no stream.
  static Destination Of(const StreamRef& stream);

  const std::shared_ptr<Context>* context = nullptr;
  Queue* queue = nullptr;
  CUstream handle = nullptr;
};

/// What one launch passes to its kernel. It borrows all of it.
struct Arguments {
  void** addresses;
  std::span<const std::size_t> sizes;
  std::span<const std::shared_ptr<const Storage>> copies{};  // The arguments point into these.
};

/// Checks a launch and queues it, and keeps what it needs until it is over. `context` must be the module's.
absl::Status Enqueue(Context& context, const std::shared_ptr<const Module>& module, const LaunchSettings& settings,
                     const Launch& given, const Arguments& arguments);

/// Does that for a kernel from `FromKernel`, after copying to the device whatever the code reads of the host's memory.
absl::Status EnqueueBuilt(Context& context, const std::shared_ptr<const Module>& module, const LaunchSettings& settings,
                          const Launch& launch, std::span<const void* const> arguments);

}  // namespace hotforge::cuda::detail

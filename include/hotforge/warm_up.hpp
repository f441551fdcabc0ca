#pragma once

#include <absl/status/status.h>

#include <cstddef>
#include <functional>
#include <hotforge/specialization.hpp>

namespace hotforge {

/// One specialization of a warm-up is done. Members may be added.
struct WarmUpProgress {
  const Specialization& spec;
  const absl::Status& status;
  std::size_t done = 0;
  std::size_t total = 0;
};

/// Members may be added.
struct WarmUpOptions {
  /// Builds at once; 0 means one for each core, up to 11.
  std::size_t threads = 0;
  /// Fills the store and loads nothing, so the backend's target may be another machine.
  bool store_only = false;
  /// Called on the thread that called `WarmUp`.
  std::function<void(const WarmUpProgress&)> progress{};
};

}  // namespace hotforge

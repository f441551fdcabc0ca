#pragma once

#include <absl/status/status.h>

#include <cstddef>
#include <functional>
#include <hotforge/specialization.hpp>

namespace hotforge {

/// Says that one build of `Program::WarmUp` has ended. What it refers to lasts until the callback returns. Members may
/// be added.
struct WarmUpProgress {
  const Specialization& spec;  ///< This is the key that was built. Builds end in any order.
  const absl::Status& status;  ///< This is that build's result.
  std::size_t done = 0;        ///< Counts the builds that have ended, including this one.
  std::size_t total = 0;       ///< This is the number of keys that `WarmUp` was given.
};

/// Holds the settings of one call of `Program::WarmUp`. Members may be added.
struct WarmUpOptions {
  /// This is how many builds may run at once. 0 means one for each core, up to 11.
  std::size_t threads = 0;
  /// Fills the store and loads nothing, so the backend's target may be another machine. A failed write is then an
  /// error.
  bool store_only = false;
  /// Is called once for each key, on the thread that called `WarmUp`.
  std::function<void(const WarmUpProgress&)> progress{};
};

}  // namespace hotforge

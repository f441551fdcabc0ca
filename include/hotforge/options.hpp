#pragma once

#include <chrono>
#include <cstddef>
#include <cstdio>
#include <functional>
#include <hotforge/clock.hpp>
#include <hotforge/executor.hpp>
#include <hotforge/observer.hpp>
#include <hotforge/signature.hpp>
#include <hotforge/store.hpp>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace hotforge {

/// Prints `line` to stderr, after the prefix `hotforge:`. It is the default for `Options::warn`.
inline void WarnOnStderr(std::string_view line) {
  std::fprintf(stderr, "hotforge: %.*s\n", static_cast<int>(line.size()), line.data());
}

/// Holds a cache's settings. The cache copies them, and uses them for as long as any of its programs lives. Members may
/// be added.
struct Options {
  /// Limits the total size of the entries' code and keys. Past it, the least valuable entries are evicted.
  std::size_t max_bytes = std::size_t{1} << 30;
  /// Limits the number of entries, since Linux allows a process 65,530 mappings and an entry can take two.
  std::size_t max_entries = 16'384;
  /// Limits how many failed builds are remembered. The oldest is forgotten first, and may then be built again.
  std::size_t max_failures = 1'024;
  /// Limits the size of one keyed argument. A call with a larger one is an error.
  std::size_t max_constant_bytes = kDefaultMaxConstantBytes;

  /// Keeps compiled code for later processes. It is used only if the backend is a PersistentBackend.
  std::shared_ptr<Store> store{};
  /// Keeps caches apart in one store. They share stored code only if this is equal.
  std::string store_namespace{};

  /// This is how long a build that failed with an error that may pass is not tried again. The wait doubles with each
  /// further failure.
  Duration retry_delay = std::chrono::milliseconds(100);
  /// This is the longest that this doubling can make the wait.
  Duration max_retry_delay = std::chrono::minutes(1);

  /// This is the number of threads for background builds. 0 means one fewer than the process has cores, from 1 to 10.
  std::size_t workers = 0;
  /// If set, this runs background builds, and `workers` is ignored.
  std::shared_ptr<Executor> executor{};

  /// If set, this is told of builds, failures, evictions and trials.
  std::shared_ptr<Observer> observer{};
  /// Gets one line for each distinct problem that would otherwise go unnoticed, such as a failure that a fallback
  /// hides. It is called from many threads at once. Null turns warnings off.
  std::function<void(std::string_view line)> warn = WarnOnStderr;
  /// A compile that runs for longer than this is reported as slow. Zero turns off the report and the thread that it
  /// needs.
  Duration slow_compile = std::chrono::minutes(2);

  /// Times builds, calls and retries. Null means the system's steady clock.
  std::shared_ptr<const Clock> clock{};
};

/// Holds one program's settings, which are the last argument of `Cache::Define`. Members may be added.
struct ProgramOptions {
  /// If set, this replaces the cache's `Options::max_constant_bytes` for this program.
  std::optional<std::size_t> max_constant_bytes{};
  /// Lets the program use the cache's store. Turn it off if the code depends on something that the backend's
  /// fingerprint cannot see.
  bool use_store = true;
  /// Lets the cache time calls with its clock. Turn it off if calls only queue work, as on a GPU, and give their cost
  /// to `Program::ReportCost` instead.
  bool time_calls = true;
  /// This is how many different values the `Widenable` parameters may bring, up to 64, before those that vary are left
  /// to run time. With 0, all of them are left to run time from the start.
  std::size_t widen_after = 4;
};

}  // namespace hotforge

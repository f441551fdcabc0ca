#pragma once

#include <cstdint>
#include <functional>
#include <hotforge/hotforge.hpp>
#include <hotforge/testing/fake_backend.hpp>

namespace test {

using PluginHost = hotforge::Cache<hotforge::testing::FakeBackend, hotforge::Async<>>;

/// What the test plugin offers. All of the code behind it is the plugin's own.
struct PluginFunctions {
  /// Calls one of the host's programs.
  void (*call)(const hotforge::Program<hotforge::testing::FakeBackend, std::int64_t(hotforge::Const<int>)>& program,
               int n, absl::StatusOr<std::int64_t>& result);
  /// Defines a program in the host's cache, starts a background build of `n`, runs `meanwhile`, and drops the program.
  /// `in_compile` must outlive that build. The result is a call's after `meanwhile`.
  std::int64_t (*use_hosts_cache)(PluginHost& cache, int n, const std::function<void()>& in_compile,
                                  const std::function<void()>& meanwhile);
  /// Calls a static program of a static cache, so that both are destroyed only when the plugin is closed.
  std::int64_t (*use_own_cache)(int n);
  /// Makes a cache with this executor, leaves a task with it, and destroys the cache.
  void (*leave_task)(const std::shared_ptr<hotforge::Executor>& executor);
};

}  // namespace test

/// The host may define it, and the plugin's initializer then calls it.
extern "C" [[gnu::weak]] void OnPluginLoad();

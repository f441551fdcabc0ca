// It is linked so that it shares no symbol of Hotforge's with the program that loads it.
#include "plugin.hpp"

#include <cstdlib>
#include <thread>

namespace {

using hotforge::testing::FakeBackend;
using Echo = std::int64_t(hotforge::Const<int>);

std::int64_t Negated(int n) { return -n; }

void Call(const hotforge::Program<FakeBackend, Echo>& program, int n, absl::StatusOr<std::int64_t>& result) {
  result = program(n);
}

std::int64_t UseHostsCache(test::PluginHost& cache, int n, const std::function<void()>& in_compile,
                           const std::function<void()>& meanwhile) {
  const auto compile = [&in_compile](const hotforge::Specialization& spec) {
    return in_compile(), spec.Constant<int>(0);
  };
  const auto echo = cache.Define<Echo>("plugin", {.compile = compile}, Negated);
  echo(n).IgnoreError();
  meanwhile();
  return *echo(n);
}

std::int64_t UseOwnCache(int n) {
  const auto compile = [](const hotforge::Specialization& spec) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    return spec.Constant<int>(0);
  };
  static hotforge::Cache cache(FakeBackend{}, hotforge::Async{});
  static const auto kEcho = cache.Define<Echo>("own", {.compile = compile}, Negated);
  kEcho(n + 1).IgnoreError();  // This build is usually still running when the plugin is closed.
  return (*kEcho.Get(n))(n);
}

void LeaveTask(const std::shared_ptr<hotforge::Executor>& executor) {
  hotforge::Cache cache(FakeBackend{}, hotforge::Async{}, {.executor = executor});
  cache.Define<Echo>("queued", {}, Negated)(1).IgnoreError();
}

[[gnu::constructor]] void Initialize() {
  if (std::getenv("HOTFORGE_TEST_CALL_ON_LOAD") != nullptr) UseOwnCache(1);
  if (OnPluginLoad != nullptr) OnPluginLoad();
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const test::PluginFunctions kPluginFunctions{Call, UseHostsCache, UseOwnCache,
                                                                                       LeaveTask};

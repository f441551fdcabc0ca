#include <unistd.h>

#include <optional>
#include <thread>

#include "fake.hpp"
#include "open_plugin.hpp"

namespace {
std::function<void()> on_plugin_load;
}  // namespace

void OnPluginLoad() {
  if (on_plugin_load) std::exchange(on_plugin_load, nullptr)();
}

namespace test {
namespace {

const std::function<void()> kNothing = [] {};

TEST_CASE("one cache serves a program and a shared object that has statics of its own") {
  const OpenPlugin plugin;
  const auto in_plugin = [&](const EchoProgram& program, int n) {
    absl::StatusOr<std::int64_t> result;
    plugin->call(program, n, result);
    return result;
  };

  Cache cache(FakeBackend{}, hotforge::Strict{}, {.max_entries = 4});
  std::optional<EchoProgram> echo;
  echo = cache.Define<Echo>("echo",
                            EchoSource([&](int n) { return n < 0 ? in_plugin(*echo, n).status() : absl::OkStatus(); }));
  CHECK((*(*echo)(1) == 1 && *in_plugin(*echo, 1) == 1));
  CHECK(cache.Stats().hits == 1);
  CHECK_SAYS((*echo)(-1).status(), "break the cycle");
  OnThreads(4, [&](int thread) {
    for (int i = 0; i < 2000; ++i) REQUIRE(*(thread % 2 == 0 ? in_plugin(*echo, i % 6) : (*echo)(i % 6)) == i % 6);
  });
  cache.Clear();
  CHECK(cache.backend().loaded() == 0);
}

TEST_CASE("a plugin is unmapped when it is closed, although a thread that used it lives on") {
  PluginHost cache;
  Gate closed;
  std::jthread user;
  {
    const OpenPlugin plugin;
    user = std::jthread([&] {
      CHECK(plugin->use_hosts_cache(cache, 3, kNothing, [&] { cache.Drain(); }) == 3);
      CHECK(plugin->use_own_cache(4) == 4);
      closed.Pass();
    });
    closed.AwaitArrivals(1);
  }
  CHECK_FALSE(OpenPlugin::IsMapped());
  closed.Open();
  user.join();
  // The host's cache is still open for background builds.
  const auto echo = cache.Define<Echo>("echo", EchoSource(), Negated);
  CHECK(*echo(1) == -1);
  cache.Drain();
  CHECK(*echo(1) == 1);
}

TEST_CASE("closing a plugin waits for a build of a program that it has dropped") {
  PluginHost cache;
  Gate compiling;
  std::atomic<bool> compiled = false;
  const std::function<void()> in_compile = [&] {
    compiling.Pass();
    std::this_thread::sleep_for(50ms);
    compiled = true;
  };
  {
    const OpenPlugin plugin;
    CHECK(plugin->use_hosts_cache(cache, 3, in_compile, [&] { compiling.AwaitArrivals(1); }) == -3);
    compiling.Open();
  }
  CHECK(compiled);
  CHECK_FALSE(OpenPlugin::IsMapped());
  CHECK(cache.backend().loaded() == 0);
}

TEST_CASE("a process that has closed a plugin can fork and exit" * doctest::skip(kSanitized)) {
  const ChildResult child = InChild([] {
    setenv("HOTFORGE_TEST_CALL_ON_LOAD", "", 1);
    const bool answered = OpenPlugin()->use_own_cache(1) == 1;
    std::exit(answered && InChild([] { return 0; }).exit_code == 0 ? 0 : 1);
    return 1;
  });
  CHECK(child.exit_code == 0);
}

TEST_CASE("an executor may run a task of a plugin that has been closed" * doctest::skip(kSanitized)) {
  const ChildResult child = InChild([] {
    const auto executor = std::make_shared<hotforge::testing::ManualExecutor>();
    OpenPlugin()->leave_task(executor);
    return executor->RunOne() ? 0 : 1;
  });
  CHECK(child.exit_code == 0);
}

TEST_CASE("a child can close a plugin whose build was queued at the fork" * doctest::skip(kSanitized)) {
  const Rig rig;
  PluginHost cache(rig.backend, {}, rig.options);
  std::optional<OpenPlugin> plugin(std::in_place);
  pid_t child = -1;
  const std::int64_t answer = (*plugin)->use_hosts_cache(cache, 3, kNothing, [&] {
    child = fork();
    if (child == 0) alarm(30);
  });
  plugin.reset();
  if (child == 0) _exit(answer == -3 ? 0 : 1);
  CHECK(ExitCodeOf(child) == 0);
}

TEST_CASE("a library's initializer may call, warm up and wait, although other threads' builds need the loader") {
  Gate started;
  const auto source = EchoSource([&, initializer = std::this_thread::get_id()](int) {
    if (std::this_thread::get_id() != initializer) started.Pass();
    return dlsym(RTLD_DEFAULT, "puts") != nullptr ? absl::OkStatus() : absl::NotFoundError("puts");
  });
  std::optional cache(Cache(FakeBackend{}, hotforge::Async{}, {.workers = 2}));
  const auto echo = cache->Define<Echo>("echo", source, Negated);
  on_plugin_load = [&] {
    CHECK((*echo(1) == -1 && *echo(2) == -2 && *echo(3) == -3));
    started.AwaitArrivals(2);
    started.Open();  // Both workers are now stuck until this returns.
    CHECK(echo.Get(1).ok());
    cache->Drain();
    CHECK((*echo(2) == 2 && *echo(3) == 3));
    CHECK_OK(echo.WarmUp(std::array{*echo.Specialize(4), *echo.Specialize(5)}));
    // A new thread's first call must not need the loader either.
    if (!kSanitized) OnThreads(1, [&](int) { CHECK(*echo(4) == 4); });
    cache.reset();
  };
  const OpenPlugin plugin;
  CHECK(echo.Stats().entries == 5);
  CHECK(Eventually([&] { return echo.Stats().compiles == 7; }));
  CHECK(echo.Stats().entries == 5);
}

}  // namespace
}  // namespace test
